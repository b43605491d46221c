"""Keeps a table of results in SQLite or PostgreSQL in step with a pipeline."""
