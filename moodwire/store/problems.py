"""Why a pipeline does not move, or what it has lost: each cause with its cure."""

from moodwire.store.state import Problem, Status

BEHIND_SECONDS = 120
STALLS = ("no_workers", "redis_full", "slow_reader", "unreachable", "behind")
"""The problems that hold a pipeline up. The others are losses."""


def problems(report: Status, slow_readers: list[str], unreachable: list[str]) -> list[Problem]:
    found = {}
    if report.backlog and not report.workers:
        found["no_workers"] = f"No worker runs, and the backlog is {report.backlog:,}. Start one: moodwire worker"
    if report.memory.full:
        found["redis_full"] = "Redis is full, so producers wait. Raise its maxmemory, or free some."
    if slow_readers:
        found["slow_reader"] = slow_reader(slow_readers[0])
    if unreachable:
        found["unreachable"] = f"No answer for {', '.join(unreachable)}; the counts leave that out. Check the node."
    if not found and report.backlog_seconds > BEHIND_SECONDS:
        found["behind"] = f"Posts have waited for over {BEHIND_SECONDS} s: the workers do not keep up. Start more."
    if report.lost:
        found["lost"] = f"{report.lost:,} posts were deleted by another client before a worker finished them."
    if report.wipes:
        found["wiped"] = "Another client deleted this pipeline's keys. They were made again; what they held is lost."
    return [Problem(cause, message) for cause, message in found.items()]


def slow_reader(group: str) -> str:
    return (
        f"The group {group!r} has not read its results, which fill their cap, so workers wait. "
        "Start that reader, or remove it: moodwire tail --group NAME --remove"
    )
