"""For a port that keeps the reference's statements and names, as translated code does."""
