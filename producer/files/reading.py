"""The name under which the feeds still import it."""

from moodwire.producer.reading import Reading

__all__ = ["Reading"]
