"""A comparison of models, laid out for a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from moodwire.cli.scores import shown_scores
from moodwire.cli.terminal import coloured, label_bars, printable, table

if TYPE_CHECKING:
    from moodwire.replay.findings import Disagreement, Findings, Opinion, Pair, Rank, TopicFindings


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
        remarks = [
            "",
            *(", ".join(filter(None, [f"agrees on {pair.agreement:.1%}", pair.outcome])) for pair in topic.pairs),
        ]
        for model, remark in zip(topic.models, remarks, strict=True):
            rows.append(
                (*start, model.name, *(f"{share:.1%}" for share in model.shares.values()), *_recall(model), remark)
            )
            start = "", ""
    return f"By topic\n\n{table(rows, '<><' + '>' * (len(labels) + 2) + '<')}"


def _recall(model: "Opinion") -> tuple[str, str]:
    if not model.scores:
        return "0", "-"
    low, high = model.scores.intervals.macro_recall
    return f"{model.scores.count:,}", f"{model.scores.macro_recall:.1%} ({low:.0%} to {high:.0%})"


def _ranking(ranking: list["Rank"]) -> str:
    rows = [
        (
            f"{place}.",
            one.name,
            f"{one.macro_recall:.1%}",
            f"({one.interval.low:.1%} to {one.interval.high:.1%})",
            one.against_best,
        )
        for place, one in enumerate(ranking, 1)
    ]
    return f"Ranking by macro recall\n\n{table(rows, '><><<')}"
