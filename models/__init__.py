"""Text to features to labels: the models, their file, the trainer and the scores. Knows no Redis."""
