"""Attribute completion by bandit sampling (Wang, Kannan and Prasanna)."""
