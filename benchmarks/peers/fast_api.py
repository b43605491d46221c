"""FastAPI and VADER on uvicorn, with uvloop and httptools, and with no access log. Argument: PORT."""

import sys

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

app, polarity = FastAPI(), SentimentIntensityAnalyzer().polarity_scores


class Texts(BaseModel):
    texts: list[str]


class Result(BaseModel):
    id: str
    text: str
    label: str
    confidence: float
    score: float
    model: str
    probabilities: dict[str, float]


class Results(BaseModel):
    results: list[Result]


def result(place: int, text: str) -> dict[str, object]:
    found = polarity(text)
    label = "positive" if found["compound"] >= 0.05 else "negative" if found["compound"] <= -0.05 else "neutral"
    shares = {"negative": found["neg"], "neutral": found["neu"], "positive": found["pos"]}
    own = {"label": label, "confidence": shares[label], "score": found["compound"], "probabilities": shares}
    return {"id": str(place), "text": text, "model": "0123456789ab", **own}


# With `async`, FastAPI spares the request a trip to a thread.
@app.post("/v1/classify", response_model=Results)
async def classify(body: Texts) -> dict[str, object]:
    return {"results": [result(place, text) for place, text in enumerate(body.texts, 1)]}


uvicorn.run(app, port=int(sys.argv[1]), loop="uvloop", http="httptools", access_log=False)
