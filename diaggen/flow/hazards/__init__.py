"""What is wrong in one run by itself, with no reference. Each module finds one kind."""
