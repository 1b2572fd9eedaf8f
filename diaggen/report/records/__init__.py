"""The reports of a comparison that goes record by record."""
