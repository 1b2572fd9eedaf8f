"""The data flow of one trace: who wrote what each statement read, slices, and replay."""
