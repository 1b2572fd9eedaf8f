"""A comparison as text, JSON, a picture and a page."""
