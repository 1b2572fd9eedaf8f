"""Probes of data flow: they record every read and write, and put a legend into the trace."""
