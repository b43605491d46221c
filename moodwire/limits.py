"""The limits on a post, which every way in shares."""

MAX_TEXT_BYTES = 1 << 20
"""The longest text, in UTF-8."""
MAX_POST_BYTES = 2 << 20
"""The most that all the fields of one post may hold."""
MAX_FIELDS = 512
MAX_TOPICS = 100
"""That can be tracked, or counted apart. Further ones still reach their results."""
MAX_TOPIC_LENGTH = 64
LATEST_SECONDS = 4_102_444_800
"""The year 2100. No post is dated later."""
