"""Sources of posts, and the publisher that puts them on the stream."""
