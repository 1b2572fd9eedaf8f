"""C, C++ and CUDA, before preprocessing."""
