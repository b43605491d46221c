"""The names that the trainer's settings can take. The command line imports this for its help."""

NETWORK = "network"
ALGORITHMS = ("nb", "nb-lr", "knn", NETWORK)
SHIPPED = ("default", "bayes")
"""The names of the models that come with moodwire."""
DEFAULT_RECIPE, CLASSIC_NB, CLASSIC_KNN = RECIPES = ("default", "classic-nb", "classic-knn")
WEIGHTINGS = ("boolean", "count", "tfidf", "bayes")
SELECTIONS = ("none", "variance", "pearson")
METRICS = ("euclidean", "cosine")
DEFAULT_ENCODER = "sentence-transformers/all-mpnet-base-v2"
