"""Every figure about many results, from one frame: shares, periods, samples, themes, audits and comparisons.

Reports, the dashboard, alerts, counts and summaries are views of these. `figures`, `filter` and `periods` import Polars
only when they are given a frame, so that a command which has none starts quickly.
"""
