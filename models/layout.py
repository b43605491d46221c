"""The layout of a model file, and the checks on its arrays. docs/formats.md describes its outer map.

Kernels do not check array bounds, so each part of a model checks its arrays when it is made or loaded.
"""

import hashlib
from typing import Any

import msgspec
import numpy as np
from numpy.typing import DTypeLike, NDArray

FORMAT = "moodwire model"
VERSION = 2
"""The latest version. It adds a network's other languages, and a model without those is still written as version 1."""
SIGNATURE = msgspec.msgpack.encode("format") + msgspec.msgpack.encode(FORMAT)
"""What follows the first byte of a model file, in every version."""
ID_DIGITS = 12
ARRAY_TYPES = {"|u1", "|i1", "<u2", "<i4", "<u4", "<u8", "<f4"}

LARGEST_NUMBER = 1e6
"""Far above any trained weight, and low enough that no text's sum can overflow."""


class Header(msgspec.Struct):
    format: str
    version: int


class Envelope(Header):
    checksum: str
    content: memoryview


class Component(msgspec.Struct, frozen=True, eq=False, dict=True, forbid_unknown_fields=True):
    """A part of a model. Its fields are those of its map in the file, whose order is part of the model's id.

    A field that is a NumPy array is stored as an Array, and copied on loading.
    """


class Array(msgspec.Struct, forbid_unknown_fields=True):
    """An array as it is stored. As a component's field it is not copied, which suits large ones."""

    type: str
    shape: tuple[int, ...]
    data: memoryview


class Content(msgspec.Struct, forbid_unknown_fields=True):
    algorithm: str
    recipe: str
    labels: tuple[str, ...]
    languages: tuple[str, ...]
    provenance: dict[str, Any]
    text: msgspec.Raw
    scorer: msgspec.Raw
    """These two are Components, whose classes the recipe and the algorithm choose."""
    seen: Array


def checksum(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()


def seal(content: Content, version: int) -> bytes:
    packed = msgspec.msgpack.encode(content)
    return msgspec.msgpack.encode(Envelope(FORMAT, version, checksum(packed), memoryview(packed)))


def content_id(sealed: bytes | memoryview) -> str:
    return msgspec.msgpack.decode(sealed, type=Envelope).checksum[:ID_DIGITS]


def store(array: NDArray[Any]) -> Array:
    return Array(array.dtype.str, array.shape, memoryview(array.tobytes()))


def view(array: Array) -> NDArray[Any]:
    """Gives the array where it lies in the file's content, which may not be aligned."""
    require(array.type in ARRAY_TYPES, f"an array has the type {array.type!r}")
    return np.frombuffer(array.data, array.type).reshape(array.shape)


def encode(part: object) -> msgspec.Raw:
    return msgspec.Raw(msgspec.msgpack.encode(part, enc_hook=store))


def decode(stored: msgspec.Raw, kind: type[Component]) -> Any:
    return msgspec.msgpack.decode(stored, type=kind, dec_hook=lambda _, array: view(Array(**array)).copy())


def store_records(records: NDArray[Any]) -> dict[str, Array]:
    """Stores an array of records as a column for each of their fields."""
    return {name: store(records[name]) for name in records.dtype.names or ()}


def restore_records(columns: dict[str, Array], dtype: np.dtype[Any], count: int, spare: int = 0) -> NDArray[Any]:
    """Makes `count` records from their columns, followed by `spare` empty ones."""
    require(tuple(columns) == dtype.names, "words have the wrong columns")
    records = np.zeros(count + spare, dtype)
    for name, array in columns.items():
        column = view(array)
        require((column.dtype, column.shape) == (dtype[name], (count,)), f"the words' {name} column does not fit")
        records[name][:count] = column
    return records


class InconsistentError(ValueError):
    """The parts of a model do not fit together."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise InconsistentError(fault)


def require_array(name: str, array: NDArray[Any], dtype: DTypeLike, shape: tuple[int | None, ...]) -> None:
    """Checks an array's type and shape. None in `shape` stands for any length."""
    require(array.dtype == dtype, f"{name} have the wrong type")
    fits = array.ndim == len(shape) and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
    require(fits, f"{name} have the wrong shape")


def require_indices(name: str, array: NDArray[Any], low: int, end: int) -> None:
    require(array.size == 0 or (low <= array.min() and array.max() < end), f"{name} are out of range")


def require_moderate(name: str, numbers: Any, low: float = -LARGEST_NUMBER) -> None:
    numbers = np.asarray(numbers)
    require(np.all((low <= numbers) & (numbers <= LARGEST_NUMBER)), f"{name} are not numbers of a usable size")
