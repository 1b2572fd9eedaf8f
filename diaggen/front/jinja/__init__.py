"""Runs a Jinja template, and turns its calls of the built-in macros into sites."""
