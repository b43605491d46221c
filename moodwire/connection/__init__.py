"""Talking to Redis: addresses, routing in a cluster, replicas, errors and waiting. Knows no pipeline."""

OLDEST_REDIS = 7
