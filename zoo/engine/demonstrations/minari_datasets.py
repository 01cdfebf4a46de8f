"""Between Minari's datasets and plain episodes. It runs on the host, and never in a job."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from zoo.agent import atomic
from zoo.engine.demonstrations.episodes import MAX_BYTES, Episode, Episodes, size_of
from zoo.engine.spaces import Space, describe, rebuild
from zoo.errors import BadInput

_DAMAGE = (OSError, ValueError, LookupError, TypeError, AssertionError, AttributeError)


def write_dataset(episodes: Episodes, folder: Path, algorithm: str) -> None:
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    name = re.sub(r"[^\w-]", "-", folder.name)
    identifier = name if re.fullmatch(r".+-v\d+", name) else f"{name}-v0"
    about = {"dataset_id": identifier, "minari_version": minari.__version__}
    observations, actions = episodes.spaces
    with atomic.new_folder(folder) as draft:
        storage = MinariStorage.new(draft / "data", observations, actions, jpeg_encoding=False)
        storage.update_metadata(about | {"algorithm_name": algorithm})
        storage.update_episodes(EpisodeBuffer(**episode) for episode in episodes)


def read_dataset(folder: Path) -> Episodes:
    from minari.dataset.minari_storage import MinariStorage

    data = folder / "data" if (folder / "data").is_dir() else folder
    if not (data / "metadata.json").is_file():
        raise BadInput(
            f"{folder} is no Minari dataset: it has no data/metadata.json. "
            "`zoo eval REF --save-episodes DIR` writes one."
        )
    try:
        # Without them, Minari would import and run the env that the dataset names.
        if {"observation_space", "action_space"} - MinariStorage.read_raw_metadata(data).keys():
            raise BadInput(f"{folder} does not state its spaces. Save it with today's Minari.")
        storage = MinariStorage.read(data)
        observations = rebuild(describe(storage.observation_space))
        actions, episodes, size = rebuild(describe(storage.action_space)), [], 0
        for stored in storage.get_episodes(range(storage.total_episodes)):
            episodes.append(_checked(stored, observations, actions))
            if (size := size + size_of(episodes[-1])) > MAX_BYTES:
                raise BadInput(f"{folder} is over the limit of {MAX_BYTES >> 30} GiB. Split it.")
    except BadInput:
        raise
    except ImportError as error:
        raise BadInput(f"Cannot read {folder}: {error}") from None
    except (*_DAMAGE, RuntimeError) as error:
        raise BadInput(f"The dataset {folder} is damaged: {error}. Save it again.") from None
    if not (episodes := [episode for episode in episodes if len(episode["rewards"])]):
        raise BadInput(f"The dataset {folder} is empty. Give one with at least one episode.")
    return Episodes.of(episodes, observations, actions)


def _checked(stored: dict[str, Any], observations: Space, actions: Space) -> Episode:
    steps, number = len(stored["rewards"]), stored["id"]

    def column(name: str, values: Any, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
        if np.shape(values) != shape:
            raise ValueError(
                f"episode {number} has {name} of shape {np.shape(values)}, not {shape}"
            )
        if not np.isfinite(values).all():
            raise ValueError(f"episode {number} has {name} that are not finite")
        return np.asarray(values, dtype)

    def elements(name: str, values: Any, space: Space, count: int) -> Any:
        if isinstance(space, spaces.Dict):
            return {key: elements(name, values[key], part, count) for key, part in space.items()}
        array = column(name, values, (count, *(space.shape or ())), space.dtype)
        if not isinstance(space, spaces.Box) and not all(map(space.contains, array)):
            raise ValueError(f"episode {number} has {name} outside {space}")
        return array

    flags = {n: column(n, stored[n], (steps,), bool) for n in ("terminations", "truncations")}
    return flags | {
        "observations": elements("observations", stored["observations"], observations, steps + 1),
        "actions": elements("actions", stored["actions"], actions, steps),
        "rewards": column("rewards", stored["rewards"], (steps,), np.float64),
    }
