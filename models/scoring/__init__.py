"""Measuring models against known labels, with intervals."""
