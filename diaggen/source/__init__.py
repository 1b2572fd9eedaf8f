"""Text, positions in it, and the outline of the code that it holds."""
