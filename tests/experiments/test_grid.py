from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.api.sweep import SweepOptions
from zoo.errors import BadInput
from zoo.experiments.grid import planned_runs, read_grids
from zoo.spec.options.declaration import declared
from zoo.spec.options.training import RunOptions
from zoo.spec.workspace import Workspace

FILE = """\
- algos: [ppo, a2c]
  envs: CartPole-v1, Acrobot-v1
  seeds: [4, 4, 5]
  n_timesteps: 1e4
  hyperparams: {gamma: 0.9, learning_rate: 3e-4}
- {algos: sac, envs: Pendulum-v1, n_seeds: 3, env_kwargs: {g: 5.0}}
"""
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 5) | st.floats() | st.text("ab1, (", max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("ab", max_size=2), inner),
    max_leaves=3,
)


def requests(content=None, **flags):
    Path("sweep.yml").write_bytes(content or FILE.encode())
    grids = read_grids(Path("sweep.yml"))
    return [run.request for run in planned_runs(Workspace.find(), grids, SweepOptions(**flags))]


def test_a_file_gives_each_run_once():
    found = requests()
    assert [(r.algo, r.env[0], r.seed) for r in found] == [
        *((algo, env, seed) for algo in ("ppo", "a2c") for env in "CA" for seed in (4, 5)),
        *(("sac", "P", seed) for seed in range(3)),
    ]
    assert (found[0].n_timesteps, found[-1].env_kwargs) == (10_000, {"g": 5.0})


def test_flags_replace_the_files_keys_and_single_hyperparameters():
    found = requests(n_seeds=1, n_timesteps=7, hyperparams={"gamma": 0.5})
    assert {(r.seed, r.n_timesteps) for r in found} == {(0, 7)}
    assert found[0].hyperparams == {"gamma": 0.5, "learning_rate": 3e-4}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    assert requests(FILE.replace("\n", "\r\n").encode(encoding)) == requests()


@pytest.mark.parametrize(
    ("content", "complaint"),
    [(b"algo: ppo", "Did you mean algos"), (b"# empty", "must hold"), (b"[ppo]", "must hold")],
)
def test_a_wrong_file_is_explained(content, complaint):
    with pytest.raises(BadInput, match=complaint):
        requests(content)


@settings(max_examples=60)
@given(st.sampled_from(["algos", "envs", "seeds", "n_seeds", *declared(RunOptions)]), VALUES)
def test_any_value_gives_runs_or_a_clear_refusal(key, value):
    grid = {"algos": "dqn", "envs": "CartPole-v1"} | ({} if value is None else {key: value})
    try:
        assert all(
            request.seed >= 0
            for request, _ in planned_runs(Workspace.find(), [grid], SweepOptions())
        )
    except BadInput as error:
        assert len(str(error)) > 20
