"""What all commands have in common."""

import re

import click
import pytest

from moodwire.cli.main import COMMANDS, SECTIONS, cli
from moodwire.cli.outputs import InputName, OutputPath


def all_commands():
    for name in COMMANDS:
        command = cli.get_command(None, name)
        subcommands = getattr(command, "commands", {})
        yield from [([name, inner], one) for inner, one in subcommands.items()] or [([name], command)]


def resolve(*words):
    return cli.resolve_command(click.Context(cli), list(words))


def test_help_lists_every_command_once_under_a_heading(offline):
    printed = offline("--help").stdout
    assert re.findall(r"(?m)^  (\w+)  ", printed) == list(COMMANDS)
    assert re.findall(r"(?m)^(\w.*):$", printed) == ["Options", *SECTIONS]


def test_every_option_that_takes_one_value_is_refused_when_given_twice():
    for words, command in all_commands():
        for option in (one for one in command.params if isinstance(one, click.Option) and not one.is_flag):
            twice = [*words, option.opts[0], "a", f"{option.opts[-1]}=b"]
            if option.multiple:
                resolve(*twice)
            else:
                with pytest.raises(click.UsageError, match=f"{option.opts[-1]} takes one value"):
                    resolve(*twice)


def test_a_command_that_writes_files_knows_which_of_its_parameters_are_inputs():
    for words, command in all_commands():
        if any(isinstance(one.type, OutputPath) for one in command.params):
            shown = {one.name for one in command.params if re.search("SOURCE|MODEL|SHEET", one.metavar or "")}
            assert shown <= {one.name for one in command.params if isinstance(one.type, InputName)}, words


def test_a_repeat_exits_2_and_a_variable_a_flag_or_a_text_is_no_repeat(offline):
    assert "given 2 times" in offline("classify", "good", "--model", "bayes", "--model", "default", code=2).stderr
    offline.environment["MOODWIRE_MODEL"] = "missing.model"
    labelled = offline.lines("classify", "--model", "bayes", "--json", "--json", "--", "--model", "--model")
    assert [result["text"] for result in labelled] == ["--model"] * 2
