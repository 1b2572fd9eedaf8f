"""One reader for each form that a trace takes."""
