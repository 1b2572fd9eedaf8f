"""Runs two programs again and again, until a small trace of each holds the first wrong outputs."""
