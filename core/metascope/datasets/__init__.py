"""Samples, benchmark downloads and readers for users' files."""
