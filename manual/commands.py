"""A page for each verb, from its parser."""

from __future__ import annotations

import argparse

from manual.markup import codes, escaped, fenced, table
from zoo.cli.main import VERBS
from zoo.cli.parser import VerbParser, spelling


def pages() -> dict[str, str]:
    rows = [(f"[`zoo {verb}`]({verb}.md)", escaped(summary)) for verb, summary in VERBS.items()]
    overview = [
        "# All commands",
        "`zoo COMMAND --help` prints the same. [Training](../../training.md) has the exit codes.",
        table(("Command", "Use it to"), rows),
    ]
    texts = {"index": overview} | {verb: _verb(verb) for verb in VERBS}
    return {f"reference/commands/{name}.md": "\n\n".join(text) for name, text in texts.items()}


def _verb(verb: str) -> list[str]:
    parser, summary = VerbParser(verb, VERBS[verb]), escaped(VERBS[verb])
    parts = [f"# zoo {verb}", f"{summary[0].upper()}{summary[1:]}.", fenced("", str(parser.usage))]
    if parser.examples:
        examples = (f"# {why}\n{command}" for command, why in parser.examples.items())
        parts += ["## Examples", fenced("sh", "\n".join(examples))]
    for title, actions in parser.sections().items():
        parts += [f"## {title}", table(("Argument", "Meaning"), map(_row, actions))]
    return parts


def _row(action: argparse.Action) -> tuple[str, str]:
    formatter = argparse.HelpFormatter("zoo")
    names = codes([*action.option_strings[:-1], spelling(action, formatter)])
    return names, escaped(formatter._expand_help(action) if action.help else "")
