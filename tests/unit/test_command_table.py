"""Commands are loaded only when they are invoked."""

import re
import subprocess
import sys

import pytest

from sumgate.cli.main import COMMANDS, GROUPS, load_command
from support.machine import ROOT

SERVER_LIBRARIES = {"redis", "celery", "aiohttp"}


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_line_in_the_table_begins_its_own_help(name):
    assert load_command(name).help.startswith(COMMANDS[name][1].rstrip("."))


def test_help_lists_each_command_once_under_its_group():
    shown = subprocess.check_output([sys.executable, "-m", "sumgate", "--help"], text=True)
    sections = dict(re.findall(r"^(\S.*):\n((?:  .*\n)+)", shown, re.M))
    del sections["Options"]
    listed = {title: re.findall(r"^  (\w+)", rows, re.M) for title, rows in sections.items()}
    assert listed == {title: list(group) for title, group in GROUPS.items()}
    assert sum(map(len, listed.values())) == len(COMMANDS)


def test_help_imports_no_command():
    imported = imported_by("-m", "sumgate", "--help")
    assert "typer" in imported
    assert not imported & {"pydantic_core", "rich.console", *SERVER_LIBRARIES}


def test_judging_imports_no_server_library():
    imported = imported_by("-m", "sumgate", "judge", "examples/chunks.jsonl")
    assert "pydantic" in imported
    assert not imported & SERVER_LIBRARIES
