"""moodwire record"""

from pathlib import Path

import click

from moodwire.cli.options import Target, output_option, partial_option, since_option, target_options, until_option
from moodwire.cli.progress import progress
from moodwire.errors import UsageError


@click.command("record")
@output_option("The recording to write: .jsonl, or .jsonl.gz to compress it.")
@since_option
@until_option
@partial_option
@target_options
def record_command(output: Path | None, since: str | None, until: str | None, partial: bool, target: Target) -> None:
    """Save a window of the retained input, ids and times intact, for `push` and `replay` to read back."""
    from moodwire.producer.publish.files import note_recording
    from moodwire.replay.recording import record
    from moodwire.replay.retained import Retained
    from moodwire.store.window import Window

    if output is None or output.suffix in (".csv", ".xlsx", ".parquet"):
        raise UsageError("Name the recording, as in -o monday.jsonl.gz.")
    retained = Retained(target.store, Window.parse(since, until, partial))
    with progress(lambda: (f"{retained.posts:,} posts", retained.share)):
        record(retained, output)
    note_recording(target.store, output)
    click.echo("\n".join([*retained.notes(), f"Recorded {retained.posts:,} posts in {output}."]), err=True)
