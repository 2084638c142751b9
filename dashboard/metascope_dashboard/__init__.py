"""The Streamlit dashboard: pages call the public API of `metascope` and draw."""
