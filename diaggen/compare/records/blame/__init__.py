"""From the pairs of automatic probes to the statements where a difference starts."""
