"""Scores, laid out for a terminal."""

from typing import Any

from moodwire.cli.terminal import bar, coloured, printable, table

TEXT_WIDTH = 100


def shown_scores(report: dict[str, Any]) -> str:
    from moodwire.models.scoring.scores import MEASURES

    headline = [
        (title, f"{report[name]:.1%}", "95% interval {:.1%} to {:.1%}".format(*report["intervals"][name]))
        for name, title in MEASURES.items()
    ]
    headline.append(("Unknown", f"{report['unknown'] / report['count']:.1%}", "counted as misses"))
    return "\n\n".join([table(headline, "<><"), _classes(report)])


def _classes(report: dict[str, Any]) -> str:
    """Each true label's scores, and beside them its row of the confusion matrix."""
    answers = list(next(iter(report["confusion"].values())))
    rows = [["True label", "Posts", "Precision", "Recall", "F1", "  labelled:", *map(printable, answers)]]
    for label, scores in report["per_class"].items():
        shares = (f"{scores[name]:.1%}" for name in ("precision", "recall", "f1"))
        counts = (f"{count:,}" for count in report["confusion"][label].values())
        rows.append([coloured(label), f"{scores['count']:,}", *shares, "", *counts])
    return table(rows, "<" + ">" * (len(rows[0]) - 1))


def shown_calibration(calibration: dict[str, Any]) -> str:
    rows = [
        (
            f"{one['from']:.1f} to {one['to']:.1f}",
            f"{one['count']:,}",
            f"{one['confidence']:.0%}",
            f"{one['accuracy']:.0%}",
            bar(one["accuracy"], 20),
        )
        for one in calibration["bins"]
    ]
    head = ("Confidence", "Posts", "Claimed", "Right", "")
    return f"Calibration: expected error {calibration['expected_error']:.3f}\n\n{table([head, *rows], '<>>><')}"


def shown_mistakes(mistakes: list[dict[str, Any]]) -> str:
    rows = [
        (coloured(one["truth"]), coloured(one["label"]), f"{one['confidence']:.2f}", printable(one["text"], TEXT_WIDTH))
        for one in mistakes
    ]
    return f"Mistakes, the most confident first\n\n{table([('Truth', 'Label', '', 'Text'), *rows], '<<><')}"


def shown_tuning(trials: list[dict[str, Any]]) -> str:
    """The last setting runs across, and the others down."""
    *down, across = list(trials[0]["settings"]) or [""]
    best = max(trials, key=lambda trial: trial["macro_recall"])
    rows: dict[tuple[Any, ...], list[str]] = {}
    for trial in trials:
        cell = f"{trial['macro_recall']:.1%}" + ("*" if trial is best else " ")
        rows.setdefault(tuple(trial["settings"][name] for name in down), []).append(cell)
    heads = dict.fromkeys(f"{across} {trial['settings'].get(across, '')} " for trial in trials)
    grid = table(
        [(*down, *heads), *((*key, *cells) for key, cells in rows.items())], "<" * len(down) + ">" * len(heads)
    )
    return f"Macro recall by cross-validation (* chosen)\n\n{grid}"


def left_out(counts: dict[str, int]) -> list[str]:
    reasons = [f"{count:,} with {name.replace('_', ' ')}" for name, count in counts.items() if count]
    return [f"Left out {' and '.join(reasons)}."] if reasons else []
