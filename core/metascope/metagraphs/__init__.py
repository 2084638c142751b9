"""Metagraphs as patterns: structure, text notation, roles and what a schema allows."""
