"""The `moodwire` command: finds the subcommand, and turns errors into one message and an exit code."""

import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from moodwire.errors import MoodwireError

INTERRUPTED = 130
ALLOCATIONS_A_COLLECTION = 200_000
SWITCH_SECONDS = 0.0005
MALLOC_SETTINGS = {-8: 1, -3: 8 << 20, -1: 16 << 20}
"""glibc's M_ARENA_MAX, M_MMAP_THRESHOLD and M_TRIM_THRESHOLD: all threads reuse the memory that a batch has freed."""

# Listed here so that `--help` imports no command.
COMMANDS = {
    "run": "Label every post of a file, and write the results.",
    "report": "Say what share is negative, how sure that is, and why.",
    "up": "Run Redis, workers and the dashboard until Ctrl-C.",
    "classify": "Label texts, with no Redis.",
    "push": "Put posts on the stream.",
    "worker": "Label posts from the stream.",
    "tail": "Print results as they come.",
    "export": "Write results to a file.",
    "sink": "Keep results in SQLite or PostgreSQL.",
    "status": "Show the pipeline's state.",
    "serve": "Serve the HTTP API.",
    "dashboard": "Serve the live page, metrics and alerts.",
    "track": "Add, remove or list the pipeline's topics.",
    "train": "Train a model on labelled posts.",
    "evaluate": "Score a model on labelled posts.",
    "replay": "Label past input again, to compare models.",
    "record": "Save past input to a file.",
    "model": "List, store, promote or roll back models.",
    "dead": "List, retry or purge posts that could not be labelled.",
    "forget": "Erase posts by id or author.",
    "health": "Exit 1 if the pipeline has stalled.",
    "init": "Set a pipeline's partitions, windows and caps.",
    "drop": "Delete a pipeline.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"moodwire.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[Any, Any, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            if meant := ["replay"] if args[0] == "compare" else get_close_matches(args[0], COMMANDS, 1):
                ctx.fail(f"There is no command {args[0]!r}. Did you mean {meant[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> None:
        from moodwire.cli.terminal import printable

        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:  # the reader has all it wants, as with `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except (MoodwireError, OSError) as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            ctx.exit(getattr(error, "exit_code", 1))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="moodwire", prog_name="moodwire")
def cli() -> None:
    """Label the sentiment of tweets and other posts as they stream. Try: moodwire run sample -o results.csv"""
    from moodwire.cli import logs, signals

    logs.set_up()
    signals.interrupt_on_sigterm()
    _tune_malloc()


def _tune_malloc() -> None:
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for setting in MALLOC_SETTINGS.items():
            mallopt(*setting)


def main() -> None:
    # Idle BLAS threads only slow the start, and spin on cores that other workers need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A batch is thousands of short-lived lists with no cycles among them, so the collector can run far less often.
    gc.set_threshold(ALLOCATIONS_A_COLLECTION)
    # A thread that talks to Redis needs the interpreter's lock after each send, and would wait 5 ms for a busy one.
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        cli(prog_name="moodwire")
    finally:
        gc.freeze()  # skips a last collection over everything that was imported
