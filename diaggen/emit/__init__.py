"""From rendered text to the generated file."""
