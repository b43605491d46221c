"""The algorithms that turn features into probabilities, and the classic recipes' text pipelines."""
