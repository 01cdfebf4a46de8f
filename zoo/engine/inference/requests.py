"""Predictions for callers that send plain data: observations and state as lists."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecFrameStack

from zoo.engine.inference.agent import Agent, Memory, as_batch
from zoo.engine.masks import checked_masks
from zoo.engine.spaces import Space, layout
from zoo.errors import BadInput

MAX_BATCH = 4096


class Answer(NamedTuple):
    actions: np.ndarray
    state: list[Any] | None


def has_memory(agent: Agent) -> bool:
    stacks = any(isinstance(wrapper, VecFrameStack) for wrapper in agent.preprocessing.wrappers)
    return stacks or hasattr(agent.model.policy, "lstm_actor")


def answer(
    agent: Agent,
    inputs: Any,
    state: Any = None,
    episode_start: Any = None,
    deterministic: bool | None = None,
    action_masks: Any = None,
) -> Answer:
    """Raises `BadInput` for any invalid argument."""
    space = agent.observation_space
    with np.errstate(over="ignore"):  # what overflows is refused as infinite
        batch, size = as_batch(_columns(inputs, space), space)
    if (size or 1) > MAX_BATCH:
        raise BadInput(f"A batch holds up to {MAX_BATCH:,} observations. Split it.")
    starts = np.asarray(False if episode_start is None else episode_start, object)
    if starts.shape not in ((), (size or 1,)) or not all(s in (True, False) for s in starts.flat):
        raise BadInput("episode_start takes true or false, or one of them for each observation.")
    if agent.takes_masks:
        action_masks = checked_masks(action_masks, agent.action_space, size)
    try:
        memory = None
        if state is not None:
            memory = _memory_like(agent.predict(batch, None, None, True, action_masks)[1], state)
        actions, memory = agent.predict(
            batch, memory, starts.astype(bool), deterministic, action_masks
        )
    except (ValueError, RuntimeError, IndexError):
        actions = np.array(np.nan)
    if not np.isfinite(actions).all():
        raise BadInput(f"The observation lies outside what the agent takes: {space}.")
    state = None if memory is None else [array.tolist() for array in _arrays(memory)]
    return Answer(actions[0] if size is None else actions, state)


def _columns(inputs: Any, space: Space) -> Any:
    """A table or a list of dict observations, in the form that `predict` takes."""
    if not isinstance(space, spaces.Dict):
        return inputs
    if hasattr(inputs, "to_dict"):
        return inputs.to_dict("list")
    if isinstance(inputs, list | np.ndarray) and len(inputs):
        if not all(isinstance(row, Mapping) and row.keys() == space.keys() for row in inputs):
            raise BadInput(f"The agent takes dicts of observations: {layout(space)}.")
        return {key: [row[key] for row in inputs] for key in space}
    return inputs


def _arrays(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif value is not None:
        for part in value.values() if isinstance(value, dict) else value:
            yield from _arrays(part)


def _memory_like(fresh: Memory | None, state: Any) -> Memory:
    """The caller's state, in the shapes and types that a fresh one has."""
    try:
        if fresh is None:
            raise ValueError
        for array, values in zip(_arrays(fresh), state, strict=True):
            given = np.asarray(values, array.dtype)
            if given.shape != array.shape or not np.isfinite(given).all():
                raise ValueError
            array[...] = given
    except (TypeError, ValueError, OverflowError):
        raise BadInput(
            "The state does not fit this agent and batch. Send back the state of the last answer, "
            "or none to begin an episode."
        ) from None
    return fresh
