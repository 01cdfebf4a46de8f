"""Verify that the committed agents follow from today's spec, code and lock."""

from __future__ import annotations

import argparse
import os
import re
from pathlib import Path

from zoo.api.check import Checked, CheckOptions, check
from zoo.cli import flags
from zoo.cli.output import Output, text_table
from zoo.experiments.checking import AgentCheck

_HEADER = ("Agent", "Result", "Details")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, CheckOptions)


def run(args: argparse.Namespace) -> Output:
    result = check(**flags.keywords(args, CheckOptions))
    rows = [_row(each) for each in sorted(result.agents, key=lambda each: each.passed)]
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        lines = ["| " + " | ".join(map(_escaped, row)) + " |" for row in (_HEADER, *rows)]
        lines.insert(1, "|---|---|---|")
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write("\n".join(["## zoo check", "", _verdict(result), "", *lines, "", ""]))
    table = f"{text_table(_HEADER, rows)}\n" if rows else ""
    return Output(result, table + _verdict(result), exit_code=0 if result.passed else 1)


def _row(checked: AgentCheck) -> tuple[str, str, str]:
    if not checked.passed:
        return checked.agent, "FAILED", " ".join(" ".join(checked.causes).split())
    if checked.digest:
        return checked.agent, "passed", f"The digest is {checked.digest[:12]} again."
    return checked.agent, "passed", f"Equal through step {checked.equal_through:,}."


def _verdict(result: Checked) -> str:
    if not result.agents:
        return "params.yaml lists no agents, so there was nothing to check."
    failed, count = sum(not each.passed for each in result.agents), len(result.agents)
    if not failed:
        return f"{count} of {count} passed."
    return f"{failed} of {count} failed. Undo the change, or run `dvc repro` and commit the result."


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~!$]", r"\\\g<0>", text)
