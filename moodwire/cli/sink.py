"""moodwire sink"""

from contextlib import closing

import click

from moodwire.cli import logs, signals
from moodwire.cli.options import Target, json_option, log_option, option, partial_option, target_options, wait_option
from moodwire.cli.terminal import print_json
from moodwire.errors import UsageError


@click.command("sink")
@click.argument("url", envvar="MOODWIRE_DATABASE")
@option("--drain", is_flag=True, help="Exit when the posts that are in the pipeline now have been written.")
@wait_option
@partial_option
@json_option
@log_option
@target_options
def command(url: str, drain: bool, wait: bool, partial: bool, as_json: bool, log: str, target: Target) -> None:
    """Keep the table `results` of a database in step with the pipeline, until Ctrl-C.

    URL is like sqlite:///results.db or postgresql://USER@HOST/DATABASE. Give one that has a password as
    MOODWIRE_DATABASE instead, since other users can read a command line.
    """
    from moodwire.connection.failures import patiently

    try:
        from moodwire.sink.database import Database
        from moodwire.sink.sink import Sink

        database = Database(url)
    except ImportError as error:
        raise UsageError(
            "A sink needs SQLAlchemy and psycopg. In the moodwire checkout: pip install '.[sink]'"
        ) from error
    logs.set_up(log)
    with closing(database), signals.stop_request() as stop:
        sink = Sink(patiently(lambda: target.store, stop), database, stop)
        if drain:
            sink.drain(wait, partial)
        else:
            sink.follow()
    if as_json:
        print_json({"written": sink.written, "deleted": sink.deleted})
    else:
        deleted = f", and deleted {sink.deleted:,}" if sink.deleted else ""
        click.echo(f"Wrote {sink.written:,} results to {database.shown}{deleted}.", err=True)
