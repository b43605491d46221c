"""The usual report: pandas and VADER, with each label's share by group and by day. Argument: SOURCE."""

import sys

import numpy as np
import pandas as pd
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

posts = pd.read_csv(sys.argv[1], dtype=str, keep_default_na=False)
polarity = SentimentIntensityAnalyzer().polarity_scores
scores = np.array([polarity(text)["compound"] for text in posts["text"].tolist()])
posts["label"] = np.select([scores >= 0.05, scores <= -0.05], ["positive", "negative"], "neutral")
posts["day"] = pd.to_datetime(posts["created_at"]).dt.floor("D")
for keys in (["brand"], ["day"], ["brand", "day"]):
    sys.stdout.write(posts.groupby(keys)["label"].value_counts(normalize=True).to_csv())
