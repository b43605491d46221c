from moodwire.store.erasure.queue import Removals, queue_removals

__all__ = ["Removals", "queue_removals"]
