"""Text, positions in it, and findings about it."""
