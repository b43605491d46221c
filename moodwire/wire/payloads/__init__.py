"""Each platform's raw JSON as posts. File readers and workers share these mappings."""

from moodwire.wire.payloads.platforms import decode

__all__ = ["decode"]
