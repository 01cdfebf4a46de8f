"""The parser of one verb, and the layout of its help."""

from __future__ import annotations

import argparse
import importlib
from typing import NoReturn

from zoo.cli.examples import EXAMPLES
from zoo.errors import BadInput, did_you_mean

COMMON, OTHER = "Common arguments", "Other flags"


class VerbParser(argparse.ArgumentParser):
    def __init__(self, verb: str, summary: str) -> None:
        # An abbreviation that works today would break when a later flag shares its start.
        super().__init__(prog=f"zoo {verb}", description=summary, allow_abbrev=False)
        self.command = importlib.import_module(f"zoo.cli.{verb}")
        self.examples = EXAMPLES.get(verb, {})
        self.command.add_arguments(self)
        self.add_argument("--json", action="store_true", help="print one JSON object")
        self.add_argument("--debug", action="store_true", help="print tracebacks and more notices")
        self.usage = self._short_usage()

    def error(self, message: str) -> NoReturn:
        unknown = message.partition("unrecognized arguments: ")[2].split()
        hint = did_you_mean(unknown[0], self._option_string_actions) if unknown else ""
        raise BadInput(f"{message}.{hint} See `{self.prog} --help`.")

    def sections(self) -> dict[str, list[argparse.Action]]:
        """The arguments by title. The common ones are those that are required or in an example."""
        used = {word for command in self.examples for word in command.split()}
        sections: dict[str, list[argparse.Action]] = {COMMON: []}
        untitled = (self._positionals, self._optionals)
        for group in sorted(self._action_groups, key=lambda group: group in untitled):
            title = OTHER if group in untitled else str(group.title)
            for action in group._group_actions:
                if action.help != argparse.SUPPRESS:
                    is_common = _is_in_usage(action) or used.intersection(action.option_strings)
                    sections.setdefault(COMMON if is_common else title, []).append(action)
        positionals = self._get_positional_actions()  # in the order in which they are typed
        sections[COMMON] = positionals + [a for a in sections[COMMON] if a.option_strings]
        return {title: actions for title, actions in sections.items() if actions}

    def format_help(self) -> str:
        formatter = _Formatter(self.prog, max_help_position=32)
        formatter.add_usage(self.usage, [], [])
        formatter.add_text(self.description)
        for title, actions in self.sections().items():
            formatter.start_section(title)
            formatter.add_arguments(actions)
            formatter.end_section()
        examples = "".join(f"  # {why}\n  {command}\n" for command, why in self.examples.items())
        return formatter.format_help() + (f"\nExamples:\n{examples}" if examples else "")

    def _short_usage(self) -> str:
        formatter = argparse.HelpFormatter(self.prog, width=1000)
        shown = sorted(filter(_is_in_usage, self._actions), key=lambda a: bool(a.option_strings))
        words = [spelling(action, formatter) for action in shown]
        return " ".join([self.prog, *words, "[flags]"])


class _Formatter(argparse.HelpFormatter):
    def _format_action_invocation(self, action: argparse.Action) -> str:
        if not action.option_strings:
            return super()._format_action_invocation(action)
        return spelling(action, self, ", ".join(action.option_strings))


def spelling(
    action: argparse.Action, formatter: argparse.HelpFormatter, flags: str | None = None
) -> str:
    """As `--seed N` or `[REF]`. Several flags name their value once."""
    flags = flags or "".join(action.option_strings[-1:])
    values = "" if action.nargs == 0 else formatter._format_args(action, action.dest.upper())
    return f"{flags} {values}".strip()


def _is_in_usage(action: argparse.Action) -> bool:
    return action.required or not action.option_strings
