"""How posts, results and dead letters are written in stream entries, and how platforms write their payloads."""
