"""Reads large files in a process of their own, so that the work on their posts gets the interpreter to itself."""

import os
import pickle  # noqa: TID251 (only for what our own child process sends)
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import fields
from multiprocessing.connection import Connection, Pipe

import msgspec

from moodwire.errors import MoodwireError, SourceError
from moodwire.interpreter import collect_garbage_rarely
from moodwire.posts import Posts
from moodwire.producer.options import SourceOptions
from moodwire.producer.sources import read_sources
from moodwire.producer.tally import Tally
from moodwire.threads import read_ahead

BATCHES_AHEAD = 32
"""The child reads on by so many batches while its parent loads a model or is busy."""


def read_in_child(sources: Sequence[str], options: SourceOptions, tally: Tally) -> Iterator[Posts]:
    """Yields the posts of the sources, and keeps the tally up to date. The child's error is raised here."""
    ours, theirs = Pipe()
    command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with theirs:
        os.set_inheritable(theirs.fileno(), True)
        # A source may be /dev/fd/3, so that stays open. In a session of its own, the child gets no Ctrl-C.
        child = subprocess.Popen(command, env=environment, close_fds=False, start_new_session=True)
    with child, ours:
        try:
            ours.send((sources, options, tally))
            while True:
                encoded, counted, error = ours.recv()
                for field in fields(tally):
                    setattr(tally, field.name, getattr(counted, field.name))
                if not encoded:
                    break
                yield Posts.from_marked(msgspec.msgpack.decode(encoded))
        except (EOFError, OSError):
            raise SourceError(f"The process that was reading {sources[0]} has died.") from None
        finally:
            child.kill()
    if error:
        raise error


def _messages(sources: Sequence[str], options: SourceOptions, tally: Tally) -> Iterator[bytes]:
    """Each has a batch and the tally. The last has no batch, and has the error if there was one."""
    error = None
    try:
        for posts in read_sources(sources, options, tally):
            yield pickle.dumps((msgspec.msgpack.encode(posts.marked()), tally, None))
    except MoodwireError as raised:
        error = raised
    yield pickle.dumps((None, tally, error))


def _send_posts(parent: Connection) -> None:
    for message in read_ahead(_messages(*parent.recv()), BATCHES_AHEAD):
        parent.send_bytes(message)


if __name__ == "__main__":
    collect_garbage_rarely()
    with suppress(EOFError, ConnectionError):  # the parent has gone
        _send_posts(Connection(int(sys.argv[1])))
