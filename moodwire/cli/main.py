"""The `moodwire` command: finds the subcommand, and turns errors into one message and an exit code."""

import errno
import gc
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from moodwire.errors import MoodwireError
from moodwire.interpreter import collect_garbage_rarely

INTERRUPTED = 130
MALLOC_SETTINGS = {-8: 1, -3: 8 << 20, -1: 16 << 20}
"""glibc's M_ARENA_MAX, M_MMAP_THRESHOLD and M_TRIM_THRESHOLD: all threads reuse the memory that a batch has freed."""

SECTIONS = {
    "Label and analyse": {
        "run": ("run", "Label every post of a file, and write the results."),
        "report": ("report", "Say what share is negative, how sure that is, and why."),
        "classify": ("classify", "Label texts, with no Redis."),
    },
    "Run a pipeline": {
        "up": ("serve", "Run Redis, workers and the dashboard until Ctrl-C."),
        "push": ("push", "Put posts on the stream."),
        "worker": ("worker", "Label posts from the stream."),
        "dashboard": ("serve", "Serve the live page, metrics and alerts."),
        "serve": ("serve", "Serve the HTTP API."),
        "track": ("pipeline", "Add, remove or list the pipeline's topics."),
    },
    "Get its results": {
        "tail": ("results", "Print results as they come."),
        "export": ("results", "Write results to a file."),
        "sink": ("results", "Keep results in SQLite or PostgreSQL."),
    },
    "Train and compare models": {
        "train": ("train", "Train a model on labelled posts."),
        "evaluate": ("evaluate", "Score a model on labelled posts."),
        "replay": ("replay", "Label past input again, to compare models."),
        "record": ("push", "Save past input to a file."),
        "model": ("model", "List, store, promote or roll back models."),
    },
    "Look after a pipeline": {
        "status": ("status", "Show the pipeline's state."),
        "health": ("status", "Exit 1 if the pipeline has stalled."),
        "dead": ("dead", "List, retry or purge posts that could not be labelled."),
        "forget": ("forget", "Erase posts by id, author or key."),
        "init": ("pipeline", "Set a pipeline's partitions, windows and caps."),
        "drop": ("pipeline", "Delete a pipeline."),
    },
}
"""By heading: each command's module in this package, and its summary. So `--help` imports no command."""
COMMANDS = {name: module for section in SECTIONS.values() for name, (module, _) in section.items()}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        defined = vars(import_module(f"moodwire.cli.{COMMANDS[cmd_name]}")).values()
        return next(one for one in defined if isinstance(one, click.Command) and one.name == cmd_name)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[Any, Any, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            if meant := ["replay"] if args[0] == "compare" else get_close_matches(args[0], COMMANDS, 1):
                ctx.fail(f"There is no command {args[0]!r}. Did you mean {meant[0]!r}?")
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_repeated_options(click.Context(command, ctx, name), rest)
        return name, command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, section in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), summary) for name, (_, summary) in section.items()])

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
            lines = map(printable, _message(error).split("\n  "))  # only the indented items of a list start a line
            click.echo("Error: " + "\n  ".join(lines), err=True)
            ctx.exit(getattr(error, "exit_code", 1))


def _message(error: Exception) -> str:
    """Puts an error in a sentence. One about a file names it, with the cure if it is in moodwire's own folder."""
    if not isinstance(error, OSError) or not isinstance(error.filename, str):
        return str(error)
    from moodwire.connection.local_socket import data_folder

    path, folder = Path(error.filename), data_folder()
    if error.errno in (errno.EACCES, errno.EROFS) and (path.is_relative_to(folder) or folder.is_relative_to(path)):
        return f"Cannot keep data in {folder} ({error.strerror}). Set XDG_DATA_HOME to a folder that you can write."
    return f"{path}: {error.strerror}."


def _refuse_repeated_options(ctx: click.Context, args: list[str]) -> None:
    """Makes it a usage error to give an option twice if it takes one value. click would keep the last in silence."""
    _, rest, given = ctx.command.make_parser(ctx).parse_args(list(args))
    for option in given:
        if isinstance(option, click.Option) and not (option.multiple or option.is_flag) and given.count(option) > 1:
            ctx.fail(f"{option.opts[-1]} takes one value, and was given {given.count(option)} times.")
    if isinstance(ctx.command, click.Group) and rest and (subcommand := ctx.command.get_command(ctx, rest[0])):
        _refuse_repeated_options(click.Context(subcommand, ctx, rest[0]), rest[1:])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="moodwire", prog_name="moodwire")
def cli() -> None:
    """Label the sentiment of tweets and other posts as they stream. Try: moodwire run sample -o results.csv"""
    from moodwire.cli import process

    process.set_up_logs()
    process.interrupt_on_sigterm()
    _tune_malloc()


def _tune_malloc() -> None:
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for setting in MALLOC_SETTINGS.items():
            mallopt(*setting)


def main() -> None:
    # Idle BLAS threads only slow the start, and spin on cores that other workers need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    collect_garbage_rarely()
    try:
        cli(prog_name="moodwire")
    finally:
        gc.freeze()  # skips a last collection over everything that was imported
