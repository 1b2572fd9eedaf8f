"""Compares two traces record by record: probes placed by hand, and traces with no data flow."""
