"""A macro processor that follows the manual of GNU m4 1.4. Nothing here runs m4, or any command."""
