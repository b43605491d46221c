"""The options of `train` that become the trainer's settings."""

import re
from typing import TYPE_CHECKING, Any

import click

from moodwire.cli.options import bundle, option
from moodwire.errors import UsageError
from moodwire.models import choices

if TYPE_CHECKING:
    from moodwire.models.trainer.settings import TrainSettings

EXTRA_WEIGHT = 0.3
_NUMBER = r"\d*\.?\d+"


def parse_extra(text: str) -> tuple[str, float]:
    found = re.fullmatch(rf"(.+)=({_NUMBER})", text)
    if found and not 0 < float(found[2]) <= 100:
        raise UsageError(f"The weight in --extra {text} must be above 0, and at most 100.")
    return (found[1], float(found[2])) if found else (text, EXTRA_WEIGHT)


def _bias(text: str) -> dict[str, float]:
    pairs = [re.fullmatch(rf"\s*(.+?)\s*=\s*([+-]?{_NUMBER})\s*", pair) for pair in text.lower().split(",")]
    if not all(pair and abs(float(pair[2])) <= 100 for pair in pairs):
        raise UsageError(f"--bias cannot use {text!r}. Write it like neutral=0.2,negative=-0.1.")
    return {pair[1]: float(pair[2]) for pair in pairs if pair}


def _settings(
    vectors: bool, encoder: str | None, bias: str | None, languages: tuple[str, ...], **given: Any
) -> "TrainSettings":
    from moodwire.models.trainer.settings import TrainSettings

    chosen = encoder or (choices.DEFAULT_ENCODER if vectors else None)
    return TrainSettings(encoder=chosen, bias=_bias(bias) if bias else None, languages=languages or None, **given)


settings_options = bundle(
    "settings",
    _settings,
    algorithm=option(
        "--algorithm",
        type=click.Choice(choices.ALGORITHMS),
        help="The kind of model (nb-lr, unless the recipe has its own).",
    ),
    recipe=option("--recipe", type=click.Choice(choices.RECIPES), default="default", help="How texts are read."),
    tune=option("--tune", is_flag=True, help="Search the settings that are not given, by cross-validation."),
    vectors=option("--vectors", is_flag=True, help="Fold in pretrained word vectors. Needs the `vectors` extra."),
    encoder=option("--encoder", metavar="NAME", help="Another sentence-transformers model for --vectors."),
    bias=option("--bias", metavar="LABEL=LOG_ODDS", help="Say a label more or less often, as in neutral=0.2."),
    languages=option(
        "--language", "languages", multiple=True, metavar="CODE", help="The posts' language, if it is not detected."
    ),
    epochs=option("--epochs", type=int, help="network: how often it reads each row (4)."),
    k=option("--k", type=int, help="knn: how many neighbours vote."),
    weighting=option("--weighting", type=click.Choice(choices.WEIGHTINGS), help="knn: how features are weighted."),
    select=option("--select", type=click.Choice(choices.SELECTIONS), help="knn: how features are chosen."),
    threshold=option("--threshold", type=float, help="knn: the least variance or |r| that --select keeps."),
    metric=option("--metric", type=click.Choice(choices.METRICS), help="knn: the distance."),
    keep_text=option("--keep-text", is_flag=True, help="knn: store the training texts, for --explain to show."),
)
