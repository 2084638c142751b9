"""The samples that ship with Metascope, and the scripts that build them."""
