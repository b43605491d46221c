"""`model.predict` with no stream around it. Arguments: MODEL POSTS.csv FILE_FOR_THE_RATE."""

import csv
import sys
import time
from pathlib import Path

import moodwire

model = moodwire.load(sys.argv[1])
with Path(sys.argv[2]).open(newline="", encoding="utf-8") as file:
    texts = [row["text"] for row in csv.DictReader(file)]
model.predict(texts[:10])
started = time.perf_counter()
model.predict(texts)
Path(sys.argv[3]).write_text(str(len(texts) / (time.perf_counter() - started)))
