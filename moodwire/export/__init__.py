"""Writing results out: as files, as counts, and as sheets to label."""
