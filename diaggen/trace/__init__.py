"""Reads, shows and compares traces. It knows nothing of the generator."""
