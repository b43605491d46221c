"""Scores, laid out for a terminal."""

from typing import Any

from moodwire.cli.terminal import coloured, printable, table

MEASURES = {"accuracy": "Accuracy", "macro_recall": "Macro recall", "macro_f1": "Macro F1"}


def shown_scores(report: dict[str, Any]) -> str:
    headline = [(title, f"{report[name]:.1%}") for name, title in MEASURES.items()]
    headline.append(("Unknown", f"{report['unknown'] / report['count']:.1%}"))
    return "\n\n".join([table(headline, "<>"), _classes(report)])


def _classes(report: dict[str, Any]) -> str:
    """Each true label's scores, and beside them its row of the confusion matrix."""
    answers = list(next(iter(report["confusion"].values())))
    rows = [["True label", "Posts", "Precision", "Recall", "F1", "  labelled:", *map(printable, answers)]]
    for label, scores in report["per_class"].items():
        shares = (f"{scores[name]:.1%}" for name in ("precision", "recall", "f1"))
        counts = (f"{count:,}" for count in report["confusion"][label].values())
        rows.append([coloured(label), f"{scores['count']:,}", *shares, "", *counts])
    return table(rows, "<" + ">" * (len(rows[0]) - 1))


def left_out(counts: dict[str, int]) -> list[str]:
    reasons = [f"{count:,} with {name.replace('_', ' ')}" for name, count in counts.items() if count]
    return [f"Left out {' and '.join(reasons)}."] if reasons else []
