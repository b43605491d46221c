"""The HTTP API, and what it shares with the dashboard: the server, the access rules, and request bodies."""
