"""An agent as one C99 header: raw observations in, greedy actions out, with no library or heap."""

from __future__ import annotations

import textwrap
from pathlib import Path
from urllib.parse import quote

import numpy as np

from zoo.engine.inference.agent import Agent
from zoo.engine.inference.c_routines import ROUTINES
from zoo.engine.inference.mlp import Clip, Dense, Input, Mlp, Scale, Step, read_mlp
from zoo.errors import BadInput

_ACTIONS = {
    "numbers": "numbers within the env's bounds",
    "choices": "the index of each choice, from 0",
    "switches": "0 or 1 for each switch",
}


def save_header(agent: Agent, path: Path) -> None:
    mlp, spec = read_mlp(agent), agent.spec
    code = _Code(mlp)
    layout, start = [], 0
    for part in mlp.inputs:
        name = _comment(part.name or "the observation, in row order")
        layout.append(f" *   observation[{start}..{start + part.size - 1}]: {name}")
        start += part.size
    # A second policy in one file is then a compiler error, and not silently left out.
    guard = f"POLICY_{agent.digest[:16].upper()}_H"
    lines = [
        f"/* {_comment(spec.algo)} on {_comment(spec.env)}, exported by sb3-zoo.",
        f" * Digest: {agent.digest}",
        " *",
        " * policy_act gives the greedy action for a raw, finite observation. It keeps no state.",
        *layout,
        f" *   action: {_ACTIONS[mlp.output]}",
        " */",
        f"#ifndef {guard}\n#define {guard}\n",
        f"#define POLICY_OBSERVATION_SIZE {start}\n#define POLICY_ACTION_SIZE {mlp.action_size}\n",
        *(f"{text}\n" for text in (*code.tables, *code.routines())),
        "static inline void policy_act(const float *observation, float *action) {",
        *(f"    {line}" for line in code.body()),
        "}\n\n#endif\n",
    ]
    path.write_bytes("\n".join(lines).encode("ascii"))


def _comment(text: str) -> str:
    """Without the characters that could end a comment, join lines or form a trigraph."""
    return quote(text, safe=" ,:()[]/", errors="backslashreplace")


def _number(value: float, kind: str = "float") -> str:
    if not abs(value) <= np.finfo(np.float32).max:
        raise BadInput(f"This policy holds the number {value}, so it is not exported. Check it.")
    return repr(float(value)) if kind == "double" else f"{float(np.float32(value)):.8e}f"


class _Code:
    """The body of `policy_act`. Values go back and forth between the arrays `a` and `b`."""

    def __init__(self, mlp: Mlp) -> None:
        self.tables: list[str] = []
        self._lines: list[str] = []
        self._now, self._size, start = "a", 0, 0
        for part in mlp.inputs:
            self._add_input(part, start)
            start += part.size
        self._lengths = {"a": self._size, "b": 1}
        for step in mlp.steps:
            self._add_step(step)
        self._add_output(mlp)

    def body(self) -> list[str]:
        arrays = ", ".join(f"{name}[{length}]" for name, length in self._lengths.items())
        return [f"float {arrays};", "long i;", *self._lines]

    def routines(self) -> list[str]:
        used: list[str] = []
        for name, text in reversed(ROUTINES.items()):
            if any(f"policy_{name}(" in caller for caller in (*self._lines, *used)):
                used.insert(0, text)
        return used

    def _table(self, values: np.ndarray, kind: str = "float") -> str:
        name = f"policy_table_{len(self.tables)}"
        numbers = ", ".join(_number(value, kind) for value in values.ravel().tolist())
        rows = textwrap.wrap(numbers, 96, break_on_hyphens=False)
        lines = [
            f"static const {kind} {name}[{values.size}] = {{",
            *(f"    {r}" for r in rows),
            "};",
        ]
        self.tables.append("\n".join(lines))
        return name

    def _each(self, count: int, statement: str) -> None:
        self._lines.append(f"for (i = 0; i < {count}; i++) {statement};")

    def _add_input(self, part: Input, start: int) -> None:
        for place, count in enumerate(part.choices, start):
            self._each(
                count, f"a[{self._size} + i] = (long)observation[{place}] == i ? 1.0f : 0.0f"
            )
            self._size += count
        if part.choices:
            return
        value = f"observation[{start} + i]"
        if part.mean is not None and part.deviation is not None:
            # In double, as SB3 does: some deviations are as small as float's rounding error.
            mean, deviation = (self._table(each, "double") for each in (part.mean, part.deviation))
            value = f"(float)(((double){value} - {mean}[i]) / {deviation}[i])"
            if np.isfinite(part.clip):
                value = f"policy_clip({value}, {_number(-part.clip)}, {_number(part.clip)})"
        self._each(part.size, f"a[{self._size} + i] = {value}")
        self._size += part.size

    def _add_step(self, step: Step) -> None:
        value = f"{self._now}[i]"
        if isinstance(step, Dense):
            source, (inputs, self._size) = self._now, step.weights.shape
            self._now = "b" if source == "a" else "a"
            self._lengths[self._now] = max(self._lengths[self._now], self._size)
            tables = f"{self._table(step.weights)}, {self._table(step.bias)}"
            self._lines.append(
                f"policy_dense({source}, {inputs}, {tables}, {self._now}, {self._size});"
            )
            return
        if isinstance(step, Scale):
            result = f"{value} * {self._table(step.factor)}[i] + {self._table(step.offset)}[i]"
        elif isinstance(step, Clip):
            result = (
                f"policy_clip({value}, {self._table(step.low)}[i], {self._table(step.high)}[i])"
            )
        else:
            parameter = "" if step.parameter is None else f", {_number(step.parameter)}"
            result = f"policy_{step.name}({value}{parameter})"
        self._each(self._size, f"{value} = {result}")

    def _add_output(self, mlp: Mlp) -> None:
        for place, count in enumerate(mlp.choices):
            values = f"{self._now} + {sum(mlp.choices[:place])}"
            self._lines.append(f"action[{place}] = policy_argmax({values}, {count});")
        if not mlp.choices:
            test = " > 0.0f ? 1.0f : 0.0f" if mlp.output == "switches" else ""
            self._each(mlp.action_size, f"action[i] = {self._now}[i]{test}")
