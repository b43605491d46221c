"""Scores, laid out for a terminal."""

from typing import TYPE_CHECKING, Any

from moodwire.cli.terminal import bar, coloured, printable, table

if TYPE_CHECKING:
    from moodwire.models.scoring.scores import Calibration, Mistake, Scores

TEXT_WIDTH = 100


def shown_scores(scores: "Scores") -> str:
    headline = [
        (title, f"{score:.1%}", f"95% interval {low:.1%} to {high:.1%}")
        for title, score, (low, high) in scores.headline()
    ]
    headline.append(("Unknown", f"{scores.unknown / scores.count:.1%}", "counted as misses"))
    return "\n\n".join([table(headline, "<><"), _classes(scores)])


def _classes(scores: "Scores") -> str:
    """Each true label's scores, and beside them its row of the confusion matrix."""
    answers = next(iter(scores.confusion.values()))
    rows = [["True label", "Posts", "Precision", "Recall", "F1", "  labelled:", *map(printable, answers)]]
    for label, own in scores.per_class.items():
        shares = (f"{share:.1%}" for share in (own.precision, own.recall, own.f1))
        counts = (f"{count:,}" for count in scores.confusion[label].values())
        rows.append([coloured(label), f"{own.count:,}", *shares, "", *counts])
    return table(rows, "<" + ">" * (len(rows[0]) - 1))


def shown_calibration(calibration: "Calibration") -> str:
    rows = [("Confidence", "Posts", "Claimed", "Right", "")]
    for band in calibration.bins:
        figures = f"{band.count:,}", f"{band.confidence:.0%}", f"{band.accuracy:.0%}"
        rows.append((f"{band.start:.1f} to {band.end:.1f}", *figures, bar(band.accuracy, 20)))
    return f"Calibration: expected error {calibration.expected_error:.3f}\n\n{table(rows, '<>>><')}"


def shown_mistakes(mistakes: list["Mistake"]) -> str:
    rows = [
        (coloured(one.truth), coloured(one.label), f"{one.confidence:.2f}", printable(one.text, TEXT_WIDTH))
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
