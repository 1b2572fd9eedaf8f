"""From a template to text in which each probe is a marker."""
