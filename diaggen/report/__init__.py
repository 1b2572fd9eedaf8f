"""The text, the JSON, the plot and the page of `diaggen diff`."""
