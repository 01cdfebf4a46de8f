import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.agents import command
from zoo.cli.examples import EXAMPLES
from zoo.cli.main import VERBS
from zoo.cli.parser import VerbParser


@pytest.mark.parametrize("verb", EXAMPLES)
def test_help_ends_with_examples_that_parse(capfd, verb):
    examples = command(capfd, verb, "--help")[1].partition("\nExamples:\n")[2]
    commands = list(filter(None, (shlex.split(line, True) for line in examples.splitlines())))
    assert len(commands) == len(EXAMPLES[verb]) > 0
    for words in commands:
        assert words[:2] == ["zoo", verb]
        VerbParser(verb, VERBS[verb]).parse_args(words[2:])


@pytest.mark.parametrize("verb", VERBS)
def test_help_lists_each_argument_once(verb):
    parser = VerbParser(verb, VERBS[verb])
    listed = [action for actions in parser.sections().values() for action in actions]
    visible = [action for action in parser._actions if action.help != argparse.SUPPRESS]
    assert sorted(map(id, listed)) == sorted(map(id, visible))


def test_the_usage_line_has_only_what_is_required_or_positional(capfd):
    assert command(capfd, "eval", "--help")[1].startswith("usage: zoo eval [REF] [flags]\n")
    assert command(capfd, "hub", "--help")[1].startswith("usage: zoo hub {push} [REF] [flags]\n")
    assert "--format" in command(capfd, "export", "--help")[1].splitlines()[0]


def test_the_common_flags_come_first(capfd):
    first = command(capfd, "train", "--help")[1].split("\n\n")[2]
    assert first.startswith("Common arguments:\n  --algo ALGO")
    assert "-n, --n-timesteps N" in first and "--numerics" not in first


def test_a_verb_needs_no_example(capfd, monkeypatch):
    monkeypatch.delitem(EXAMPLES, "ui")
    code, output, _ = command(capfd, "ui", "--help")
    assert code == 0 and "--port" in output and "Examples" not in output


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("zoo tr", ["train"]),
        ("zoo train --eval-e", ["--eval-env-kwargs", "--eval-episodes"]),
        ("zoo train -n 1e4 --algo ppo", ["ppo", "ppo_lstm"]),
        ("zoo sweep --envs FetchPu", ["FetchPush-v4"]),
        ("zoo eval --runtime docker-", ["docker-cpu", "docker-gpu"]),
        ("zoo eval my-r", ["my-runs/"]),
    ],
)
def test_completion(line, offered):
    Path("my-runs").mkdir()
    shell = {"_ARGCOMPLETE": "1", "COMP_LINE": line, "COMP_POINT": str(len(line))}
    shell |= {"_ARGCOMPLETE_IFS": " ", "_ARGCOMPLETE_STDOUT_FILENAME": "answer"}
    subprocess.run([sys.executable, "-m", "zoo"], env=os.environ | shell, check=True)
    assert sorted(Path("answer").read_text().split()) == offered


def test_only_completion_needs_argcomplete():
    script = "import sys; sys.modules['argcomplete'] = None; from zoo.cli.main import main; "
    done = subprocess.run([sys.executable, "-c", f"{script}sys.exit(main())", "list", "--runs"])
    assert done.returncode == 0
