"""Shows models' scores, and how they compare, on a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from moodwire.cli.terminal import bar, coloured, label_bars, printable, table

if TYPE_CHECKING:
    from moodwire.models.scoring.scores import Calibration, Mistake, Scores
    from moodwire.replay.findings import Disagreement, Findings, Opinion, Pair, Rank, TopicFindings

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
    """Shows each trial's score in a grid. The last setting runs across, and the others down."""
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


def shown_findings(found: "Findings") -> str:
    return "\n\n".join(_sections(found))


def _sections(found: "Findings") -> Iterator[str]:
    yield f"Replayed {found.count:,} posts."
    if headline := found.verdict or found.warning:
        yield headline
    for model in found.models:
        yield f"Model {model.name} ({model.id}, {model.algorithm}, {model.rate:,} posts a second)"
        yield label_bars(model.labels)
        if model.scores:
            yield shown_scores(model.scores)
    yield from map(_flips, found.pairs)
    if found.disagreements:
        yield "The most confident disagreements\n\n" + "\n".join(map(_disagreement, found.disagreements))
    if found.topics:
        yield shown_topics(found.topics)
    if found.ranking:
        yield _ranking(found.ranking)
    if found.verdict:
        yield found.verdict  # again, as a terminal shows the end


def _flips(pair: "Pair") -> str:
    rows = [(coloured(name), *(f"{count:,}" for count in row.values())) for name, row in pair.flips.items()]
    flips = table([("", *map(printable, pair.flips)), *rows], "<" + ">" * len(rows))
    return f"{pair.names[0]} (down) and {pair.names[1]} (across) agree on {pair.agreement:.1%}\n\n{flips}"


def _disagreement(post: "Disagreement") -> str:
    sides = (
        f"{coloured(label)} {confidence:.2f}" + (printable(f" ({', '.join(words)})") if words else "")
        for label, confidence, words in zip(post.labels, post.confidences, post.words, strict=True)
    )
    return f"  {printable(post.text, 110)}\n      {'  against  '.join(sides)}"


def shown_topics(topics: dict[str, "TopicFindings"]) -> str:
    labels = list(next(iter(topics.values())).models[0].shares)
    rows = [("Topic", "Posts", "Model", *map(printable, labels), "Labelled", "Macro recall", "")]
    for name, topic in topics.items():
        start = printable(name), f"{topic.count:,}"
        remarks = [", ".join(filter(None, [f"agrees on {pair.agreement:.1%}", pair.outcome])) for pair in topic.pairs]
        for model, remark in zip(topic.models, ["", *remarks], strict=True):
            shares = (f"{share:.1%}" for share in model.shares.values())
            rows.append((*start, model.name, *shares, *_recall(model), remark))
            start = "", ""
    return f"By topic\n\n{table(rows, '<><' + '>' * (len(labels) + 2) + '<')}"


def _recall(model: "Opinion") -> tuple[str, str]:
    if not model.scores:
        return "0", "-"
    low, high = model.scores.intervals.macro_recall
    return f"{model.scores.count:,}", f"{model.scores.macro_recall:.1%} ({low:.0%} to {high:.0%})"


def _ranking(ranking: list["Rank"]) -> str:
    rows = []
    for place, one in enumerate(ranking, 1):
        interval = f"({one.interval.low:.1%} to {one.interval.high:.1%})"
        rows.append((f"{place}.", one.name, f"{one.macro_recall:.1%}", interval, one.against_best))
    return f"Ranking by macro recall\n\n{table(rows, '><><<')}"
