"""For a program in Python: traces of its own arrays, and of the kernels that it calls."""
