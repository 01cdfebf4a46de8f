"""Everything that decides what a run does, as frozen plain data."""

from __future__ import annotations

from typing import Any, Literal

import msgspec

Engine = Literal["auto", "sb3", "fast"]
Numerics = Literal["portable", "native"]
VecEnvKind = Literal["dummy", "subproc"]

FORMAT = 1


class Component(msgspec.Struct, frozen=True):
    """A wrapper or callback: its dotted name and the arguments it is built with."""

    name: str
    kwargs: dict[str, Any] = {}


class Parent(msgspec.Struct, frozen=True):
    """The agent that a run was fine-tuned from."""

    digest: str
    path: str
    replay_buffer: str | None = None


class Reporting(msgspec.Struct, frozen=True, kw_only=True):
    """Evaluation, logging and saving settings. Only a stop rule lets any change the digest."""

    eval_freq: int = 25_000
    eval_episodes: int = 5
    n_eval_envs: int = 1
    eval_env_kwargs: dict[str, Any] | None = None
    episode_cap: int | msgspec.UnsetType = msgspec.UNSET
    """The step at which scored episodes are cut. Set where the env has no time limit."""
    save_freq: int = -1
    save_replay_buffer: bool = False
    resume_interval: float | None = None
    log_interval: int = -1
    tensorboard_log: str | None = None


class RunSpec(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    algo: str
    env_asked: str
    env: str
    seed: int
    n_timesteps: int
    policy: str
    hyperparams: dict[str, Any] = {}
    """The algorithm's constructor arguments, with noise_type and noise_std."""
    config: str = ""
    """Where the values came from, such as catalogue:ppo/CartPole-v1."""
    n_envs: int = 1
    env_kwargs: dict[str, Any] = {}
    gym_packages: tuple[str, ...] = ()
    monitor_kwargs: dict[str, Any] = {}
    env_wrappers: tuple[Component, ...] = ()
    vec_env: VecEnvKind = "dummy"
    vec_env_wrappers: tuple[Component, ...] = ()
    """Innermost first: the config's own, then normalize and frame_stack, then transposing."""
    callbacks: tuple[Component, ...] = ()
    parent: Parent | None = None
    engine: Engine = "auto"
    """`auto` is resolved, here and in `device`, before the spec is stored."""
    numerics: Numerics = "portable"
    threads: int = 1
    device: str = "auto"
    allow_nondeterministic: bool | msgspec.UnsetType = msgspec.UNSET
    """True or unset. Unset is falsy and is not stored, so other specs keep their hashes."""
    fit_actions: bool | msgspec.UnsetType = msgspec.UNSET
    """Set where actions are clipped and cast to their space, which SB3's would just miss."""
    stops_on_evaluation: bool | msgspec.UnsetType = msgspec.UNSET
    """Set where a callback can end the run on its evaluations' scores."""
    act_from_start: bool | msgspec.UnsetType = msgspec.UNSET
    """Set where the policy acts before `learning_starts` too, in place of random actions."""
    demonstrations: str | msgspec.UnsetType = msgspec.UNSET
    """The hash of the episodes that the policy is cloned from, before it trains."""
    pretrain_steps: int | msgspec.UnsetType = msgspec.UNSET
    earlier_budgets: tuple[int, ...] | msgspec.UnsetType = msgspec.UNSET
    """Those that the run finished with before it was trained on, where they may have mattered."""
    reporting: Reporting = Reporting()
