from moodwire.store.erasure.blocklist import current, last_known, refresh

__all__ = ["current", "last_known", "refresh"]
