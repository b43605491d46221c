"""Real clusters and Sentinel set-ups."""

import subprocess
from contextlib import ExitStack, contextmanager

from redis.crc import key_slot

from support.servers import RedisProcess, wait_for

QUICK_SYNC = ("--repl-diskless-sync-delay", 0)


def has_replica(server):
    return server.client.info("replication").get("slave0", {}).get("state") == "online"


class Cluster:
    def __init__(self, nodes):
        self.nodes = nodes
        self.url = nodes[0].url

    def living(self):
        return [node for node in self.nodes if node.process.poll() is None]

    def primaries(self):
        return [node for node in self.living() if node.client.role()[0] == b"master"]

    def owner(self, key):
        ranges = self.living()[0].client.execute_command("CLUSTER", "SLOTS")
        port = next(primary[1] for first, last, primary, *_ in ranges if first <= key_slot(key.encode()) <= last)
        return next(node for node in self.nodes if node.port == port)

    def move(self, key):
        """Reshards a key's slot to another primary, a key at a time, and waits for clients to meet each stage."""
        source, slot = self.owner(key), key_slot(key.encode())
        target = next(node for node in self.primaries() if node is not source)
        ids = {node: node.client.execute_command("CLUSTER", "MYID") for node in (source, target)}
        target.client.execute_command("CLUSTER", "SETSLOT", slot, "IMPORTING", ids[source])
        source.client.execute_command("CLUSTER", "SETSLOT", slot, "MIGRATING", ids[target])
        keys = source.client.execute_command("CLUSTER", "GETKEYSINSLOT", slot, 100)
        for number, moving in enumerate(keys, 1):
            source.client.execute_command("MIGRATE", "127.0.0.1", target.port, moving, 0, 30_000)
            if stage := {len(keys) // 2: "errorstat_TRYAGAIN", len(keys): "errorstat_ASK"}.get(number):
                wait_for(lambda stage=stage: any(stage in node.client.info("errorstats") for node in (source, target)))
        for node in dict.fromkeys([target, source, *self.primaries()]):
            node.client.execute_command("CLUSTER", "SETSLOT", slot, "NODE", ids[target])
        wait_for(lambda: self.owner(key) is target)


@contextmanager
def cluster(folder, kind="redis-8", replicas=1):
    options = [
        "--cluster-enabled",
        "yes",
        "--cluster-node-timeout",
        2000,
        "--cluster-require-full-coverage",
        "no",
        *QUICK_SYNC,
    ]
    with ExitStack() as stack:
        nodes = [stack.enter_context(RedisProcess(folder, *options, kind=kind)) for _ in range(3 * (1 + replicas))]
        program = nodes[0].program.with_name(nodes[0].program.name.replace("server", "cli"))
        create = [
            "--cluster",
            "create",
            *(f"127.0.0.1:{node.port}" for node in nodes),
            "--cluster-replicas",
            str(replicas),
        ]
        subprocess.run([program, *create, "--cluster-yes"], check=True, capture_output=True)
        made = Cluster(nodes)
        wait_for(lambda: all(node.client.execute_command("CLUSTER INFO")["cluster_state"] == "ok" for node in nodes))
        wait_for(lambda: not replicas or all(map(has_replica, made.primaries())))
        yield made


@contextmanager
def sentinel(folder, kind="redis-8"):
    """Yields the URL, the primary, its replica and the Sentinel."""
    with (
        RedisProcess(folder, *QUICK_SYNC, kind=kind) as primary,
        RedisProcess(folder, *QUICK_SYNC, "--replicaof", "127.0.0.1", primary.port, kind=kind) as replica,
    ):
        wait_for(lambda: has_replica(primary))
        config = f"sentinel monitor posts 127.0.0.1 {primary.port} 1\nsentinel down-after-milliseconds posts 1500\n"
        with RedisProcess(folder, "--sentinel", kind=kind, config=config) as watcher:
            wait_for(
                lambda: any(one.get("master-link-status") == "ok" for one in watcher.client.sentinel_slaves("posts"))
            )
            yield f"redis+sentinel://127.0.0.1:{watcher.port}/posts", primary, replica, watcher
