"""The default text pipeline: one compiled scanner, from UTF-8 to sparse feature rows."""
