"""Sections of pages, and the widgets that several pages share."""
