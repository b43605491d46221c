"""Labelling past input again, to compare models or to record it."""
