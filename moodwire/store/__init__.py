"""A pipeline in Redis: its keys, scripts, retention, rollups, registry, readers and status."""
