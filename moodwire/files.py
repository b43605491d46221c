"""Writing files so that nobody sees half of one."""

import errno
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import BinaryIO

from moodwire.errors import MoodwireError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once the block has ended without an error."""
    in_place = path.exists() and not path.is_file()  # /dev/null or a pipe must not be renamed over
    target = path if in_place else path.resolve()
    draft = target if in_place else target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        file = draft.open("wb") if in_place else draft.open("w+b")
    except OSError as error:
        raise MoodwireError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error
    try:
        with file:
            if not in_place and target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
        if not in_place:
            draft.replace(target)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        cure = "Free some space there and in the folder for temporary files (TMPDIR), or choose another disk."
        raise MoodwireError(f"Cannot write {path}: {error.strerror}. {cure}") from error
    finally:
        if not in_place:
            draft.unlink(missing_ok=True)


@contextmanager
def rewritable(file: BinaryIO) -> Iterator[BinaryIO]:
    """The file itself or, for a pipe or a device, a temporary one that is copied to it once the block has ended."""
    if file.readable():
        yield file
        return
    with TemporaryFile() as whole:
        yield whole
        whole.seek(0)
        copyfileobj(whole, file)
