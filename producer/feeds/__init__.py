"""Live feeds: a connection to a service, kept up for as long as posts are wanted."""
