"""Noticing when a topic's mood turns or the pipeline stalls, and telling people once."""
