"""From m4 source to template source. Nothing here runs m4."""
