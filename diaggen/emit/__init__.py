"""From a program and its sites to the generated file."""
