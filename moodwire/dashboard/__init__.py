"""The web page, its data, and the metrics."""
