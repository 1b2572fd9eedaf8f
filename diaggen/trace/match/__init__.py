"""The ways of pairing the records of two traces."""
