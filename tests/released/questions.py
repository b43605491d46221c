"""What is asked of a release's `mentions.csv`: by make.py, to save the answers, and by the tests, to compare them."""

from support.servers import wait_for

TOPICS = ["skylumo", "tapnoodle", "food=quaffleby,coffee"]
TRACKING = [word for topic in TOPICS for word in ("--track", topic)]
GROUPING = ["--by", "channel", "--every", "1d"]
MODELS = ["--model", "network.model", "--model", "adapted.model"]
SELECTIONS = {
    "all": {},
    "topic": {"topic": "skylumo"},
    "label": {"label": "negative"},
    "words": {"q": "the"},
    "days": {"from": 1772409600, "to": 1772668800},
}


def answers_on_file(cli):
    report = ["report", "mentions.csv", "--model", "network.model", *GROUPING, *TRACKING]
    return {
        "report": cli.json(*report),
        "report of a span": cli.json(*report, "--since", "2026-03-03", "--tz", "Asia/Tokyo", "--no-reposts"),
        "replay": cli.json("replay", "mentions.csv", *MODELS, *TRACKING),
    }


def answers_on_pipeline(cli, page):
    answers = {
        "report": cli.json("report", *GROUPING),
        "replay": cli.json("replay", *MODELS),
        "counts": cli.lines("export", "--counts", "1d"),
        "counts of a topic": cli.lines("export", "--counts", "12h", "--topic", "skylumo", "--no-reposts"),
    }
    return answers | {f"dashboard: {name}": selected(page, asked) for name, asked in SELECTIONS.items()}


def selected(page, asked):
    """The dashboard's answer, once it has read all the posts."""
    asked = {"range": "1772323200-1773100800"} | asked
    return wait_for(lambda: (found := page.get("/api/selection", params=asked).json())["progress"] == 1 and found)
