"""Converts m4 sources to templates."""
