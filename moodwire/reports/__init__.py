"""Answers about many posts: shares with intervals, their course over time, audits and themes, and the pages."""
