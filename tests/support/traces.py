"""Searches all that a Redis server holds."""

READS = {
    b"stream": ("XRANGE", "-", "+"),
    b"hash": ("HGETALL",),
    b"zset": ("ZRANGE", 0, -1),
    b"string": ("GET",),
    b"set": ("SMEMBERS",),
}


def keys_with(server, text):
    found = []
    for key in server.client.scan_iter():
        command, *arguments = READS[server.client.type(key)]
        if text in repr(server.client.execute_command(command, key, *arguments)):
            found.append(key.decode())
    return sorted(found)
