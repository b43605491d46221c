"""Read, classify, commit."""
