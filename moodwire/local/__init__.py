"""The private Redis server and the child processes behind `run` and `up`."""
