"""Where `moodwire up` keeps its data, and how other commands find its server."""

import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_data_path

from moodwire.errors import StreamError

SOCKET_NOTE = "socket-path"


def data_folder() -> Path:
    return user_data_path("moodwire")


def socket_url(path: Path) -> str:
    return f"unix://{quote(str(path))}"


def local_url() -> str:
    """The URL of the server that `moodwire up` runs."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        path = (data_folder() / SOCKET_NOTE).read_text()
        probe.connect(path)
        return socket_url(Path(path))
    raise StreamError(
        "No local server is running. Start one with `moodwire up`, which keeps its data between runs, "
        "or give a Redis URL (--redis URL)."
    )
