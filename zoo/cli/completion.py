"""Tab completion. The images lack argcomplete, so only a shell's request imports this module."""

from __future__ import annotations

import argparse
import os
from collections.abc import Mapping
from typing import Any

import argcomplete

from zoo.cli.parser import VerbParser


def complete(verbs: Mapping[str, str]) -> None:
    """Answer the shell, and exit."""
    parser = argparse.ArgumentParser(prog="zoo")
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers()
    typed = os.environ.get("COMP_LINE", "").split()[1:2]
    for verb, summary in verbs.items():
        # Only the verb that was typed is imported.
        parents = [_with_completers(VerbParser(verb, summary))] if verb in typed else []
        commands.add_parser(verb, help=summary, parents=parents, add_help=False)
    argcomplete.autocomplete(parser, always_complete_options=False)


def _with_completers(parser: VerbParser) -> VerbParser:
    for flag, completer in (("--algo", _algorithms), ("--env", _envs)):
        if action := parser._option_string_actions.get(flag):
            vars(action)["completer"] = completer
    return parser


def _algorithms(**_: Any) -> list[str]:
    from zoo.spec.algorithms import ALGORITHMS

    return list(ALGORITHMS)


def _envs(**_: Any) -> list[str]:
    from zoo.api.listing import list_catalogue

    ids = {row.runs_as or "" for row in list_catalogue()}
    return sorted(env for env in ids if "-v" in env)  # the other entries are fallbacks
