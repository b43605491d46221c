"""Posts from files: bytes, then blocks of lines, then the rows of a format, then posts."""
