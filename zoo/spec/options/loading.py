"""The options of every verb that loads or plays an agent."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from zoo.spec.names import own_names
from zoo.spec.options.declaration import Options, Ref, option, required
from zoo.spec.resolve import MAX_ENVS, MAX_EPISODES, MAX_SEED
from zoo.spec.run_spec import RunSpec

Which = Literal["final", "best", "last"] | int
RuntimeName = Literal["auto", "host", "venv", "docker-cpu", "docker-gpu"]
EPISODES = (1, MAX_EPISODES)
STEPS = (1, 2**62)


@dataclass(frozen=True, kw_only=True)
class GateOptions(Options):
    """The load gate"""

    strict: bool = option(False, "refuse an agent whose library versions differ in any way")
    allow_mismatch: bool = option(False, "load an agent even if the version check refuses it")
    trust: Sequence[str] = option(
        (),
        "a module, class or image that a stored agent may use; repeat the flag for each",
        metavar="NAME",
        words="one a flag",
    )
    allow_pickle: bool = option(False, "load an SB3 zip's pickled classes, which can run any code")


@dataclass(frozen=True, kw_only=True)
class PackageOptions(Options):
    """Your own code"""

    gym_packages: Sequence[str] = option((), "modules that register your envs", metavar="MODULE")


@dataclass(frozen=True, kw_only=True)
class LoadOptions(PackageOptions, GateOptions):
    """All that `open_agent` needs"""


@dataclass(frozen=True, kw_only=True)
class CodeOptions(GateOptions):
    """Your own code"""

    recorded_code: bool = option(
        False, "run the copy of the code that is stored with the run, instead of today's"
    )

    def gate_for(self, spec: RunSpec) -> GateOptions:
        """Asking for the stored code is the consent to run it."""
        consent = own_names(spec) if self.recorded_code else ()
        return self.only(GateOptions, trust=(*self.trust, *consent))


@dataclass(frozen=True)
class AgentOptions(LoadOptions):
    """Which agent"""

    ref: Ref = required(
        "an agent folder, a run folder (sb3-zoo's or RL Zoo's), an SB3 zip, "
        "algo/env[@ALIAS|@VERSION], models:/NAME@ALIAS or hf://ORG/NAME",
        words="none",
    )
    _: KW_ONLY
    which: Which = option(
        "final", "a run's final, best or last agent, or the step of a checkpoint", words="none"
    )


@dataclass(frozen=True, kw_only=True)
class PredictOptions(AgentOptions):
    """Where to run"""

    device: str = option("cpu", "where the policy runs: auto, cpu, cuda, cuda:N or mps")


@dataclass(frozen=True, kw_only=True)
class RuntimeOptions(Options):
    """Where to run"""

    runtime: RuntimeName | None = option(None, "where to run (default: ZOO_RUNTIME, or auto)")


@dataclass(frozen=True, kw_only=True)
class JobOptions(RuntimeOptions):
    """Where to run"""

    image: str | None = option(None, "run in this image instead of today's", metavar="TAG")
    progress: bool | None = option(None, "show a progress bar even without a terminal", "-P")


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(JobOptions, LoadOptions):
    """Episodes"""

    seed: int = option(0, "seed of the first episode", between=(0, MAX_SEED))
    n_envs: int = option(1, "number of envs that play at once", between=(1, MAX_ENVS))
    env_kwargs: Mapping[str, Any] | None = option(
        None, "env arguments, on top of those that the agent was trained with"
    )
    num_threads: int | None = option(None, "number of threads (default: as in training)")


@dataclass(frozen=True, kw_only=True)
class PlayOptions(ScoreOptions, CodeOptions):
    """Episodes"""

    env: str | None = option(None, "the env to play (default: the agent's own)", words="none")
    deterministic: bool | None = option(
        None, "take greedy actions (default, except on Atari and MiniGrid)", opposite="--stochastic"
    )
    device: str = option("cpu", "auto, cpu, cuda, cuda:N or mps")


@dataclass(frozen=True, kw_only=True)
class MonitorOptions(PlayOptions, AgentOptions):
    """Episodes"""

    reward_log: Ref | None = option(None, "write the episodes as a monitor file", metavar="DIR")
