"""A JSON object from no known platform as a post, for when there is no file to learn its columns from."""

from moodwire.admission.names import NESTED_ID, best_named
from moodwire.admission.nested import Record, flattened
from moodwire.admission.text_column import TextFinder
from moodwire.errors import PayloadError


def as_post(record: Record) -> Record:
    """Its own fields, with its text and the id nearest to that. They go by name, as one record says little."""
    fields = {name: value for name, value in record.items() if value is not None and not name.startswith("moodwire_")}
    if isinstance(fields.get("text"), str):
        return fields
    sample = flattened([fields])
    texts = TextFinder(sample).by_name()
    if len(texts) != 1:
        raise PayloadError("no text")
    if ids := best_named(sample, NESTED_ID, near=texts[0]):
        fields["id"] = sample[ids[0]][0]
    beside = {name: cells[0] for name, cells in sample.items() if "." in name and _parent(name) == _parent(texts[0])}
    others = {name: value for name, value in (fields | beside).items() if name != texts[0]}
    return others | {"text": sample[texts[0]][0]}


def _parent(name: str) -> str:
    return name.rpartition(".")[0]
