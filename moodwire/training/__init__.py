"""Training as a job: reading sources, holding rows out, and publishing. The fitting is in models/trainer."""
