"""The files of RL Zoo and SB3 that the tests import, and ways to change them."""

import base64
import json
import pickle
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.fixtures.foreign.make import HEADS

FIXTURES = Path(__file__).parents[1] / "fixtures" / "foreign"
SHARED = Path(__file__).parents[3] / "shared" / "rl-zoo"
TRUST = ["tests.support.tiny_cnn.TinyCnn"]
TD3, LSTM = "td3/Pendulum-v1_1", "ppo_lstm/PendulumNoVel-v1_1"

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="RL Zoo's published agents are not beside this checkout"
)


class Touch:
    """Unpickling this makes a file."""

    def __reduce__(self):
        return open, (str(Path("ran").absolute()), "w")


def unpacked(library="rl-zoo", folder="logs"):
    with tarfile.open(FIXTURES / f"{library}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return Path(folder).absolute()


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_zip(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def change_zip(path, members=(), **attributes):
    """Replace members, or with None remove them, and give the model pickled attributes."""
    contents = members_of(path)
    data = json.loads(contents["data"])
    for key, value in attributes.items():
        pickled = value if isinstance(value, bytes) else pickle.dumps(value)
        data[key] = {":serialized:": base64.b64encode(pickled).decode()}
    contents |= {"data": json.dumps(data), **dict(members)}
    kept = {name: content for name, content in contents.items() if content is not None}
    write_zip(path, kept, zipfile.ZIP_DEFLATED)


def recorded_observations(recorded):
    """Each entry of a Dict space is an array of its own, named observations<key>."""
    if "observations" in recorded:
        return recorded["observations"]
    names = [name for name in recorded if name.startswith("observations")]
    keys = [name.removeprefix("observations") for name in names]
    rows = zip(*(recorded[name] for name in names), strict=True)
    return [dict(zip(keys, row, strict=True)) for row in rows]


def assert_acts_as_recorded(agent, folder, **options):
    """Greedy actions hide most changes, so the layer that they come from is compared too."""
    recorded, heads, actions, state = np.load(folder / "recorded.npz"), [], [], None
    modules = dict(agent.model.policy.named_modules())
    head = next(modules[name] for name in HEADS if name in modules)
    with head.register_forward_hook(lambda _, __, output: heads.append(output.numpy()[0])):
        for observation in recorded_observations(recorded):
            action, state = agent.predict(observation, state, deterministic=True, **options)
            actions.append(action)
    np.testing.assert_allclose(heads, recorded["heads"], rtol=1e-4, atol=1e-7)
    np.testing.assert_allclose(actions, recorded["actions"], rtol=1e-4, atol=1e-7)
