"""Reads a program for its statements and functions, and for what surrounds each site."""
