"""The usual script: pandas and VADER, from a CSV file to another. Arguments: SOURCE OUTPUT."""

import sys

import numpy as np
import pandas as pd
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

posts, polarity = (
    pd.read_csv(sys.argv[1], dtype=str, keep_default_na=False),
    SentimentIntensityAnalyzer().polarity_scores,
)
posts["score"] = [polarity(text)["compound"] for text in posts["text"].tolist()]
posts["label"] = np.select([posts["score"] >= 0.05, posts["score"] <= -0.05], ["positive", "negative"], "neutral")
posts.to_csv(sys.argv[2], index=False)
