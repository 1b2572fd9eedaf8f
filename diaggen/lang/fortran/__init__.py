"""Fortran, in free and fixed form, before preprocessing."""
