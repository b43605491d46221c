"""A lint rule: only `moodwire/store` may name a pipeline's keys or send a command to Redis."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

from moodwire.store.keys import PartitionKeys

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ("moodwire", "models", "producer", "worker")
ALLOWED = ("moodwire/store", "moodwire/connection")
SENDING = {"call", "converse"}
NOT_REDIS = {"builder", "subprocess"}


def faults(source: str) -> Iterator[tuple[int, str]]:
    """Each line that crosses the boundary, and how."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and "moodwire:{" in node.value:
            yield node.lineno, "spells out a key"
        elif isinstance(node, ast.Attribute):
            owner = ast.unparse(node.value).rpartition(".")[2]
            if owner == "keys" and node.attr in PartitionKeys._fields:
                yield node.lineno, f"names the key {node.attr}"
            elif node.attr in SENDING and owner not in NOT_REDIS:
                yield node.lineno, "sends a command to Redis"


def main() -> None:
    paths = (path.relative_to(ROOT) for folder in SOURCES for path in (ROOT / folder).rglob("*.py"))
    found = [
        f"{path}:{line}: {fault}. Add a function to moodwire/store instead."
        for path in paths
        if not path.as_posix().startswith(ALLOWED)
        for line, fault in faults((ROOT / path).read_text())
    ]
    if found:
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
