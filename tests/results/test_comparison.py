"""From folders to groups, series and normalised scores."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.logged_runs import our_run, rl_zoo_run, write_logs, write_monitor
from zoo.errors import BadInput
from zoo.results.aggregates import common_suite, sample_efficiency
from zoo.results.comparison import compare, count_text
from zoo.results.discovery import find_logs
from zoo.results.groups import group_runs
from zoo.results.joining import join_logs
from zoo.results.references import read_references, reference_of
from zoo.results.scores import final_scores
from zoo.spec.run_spec import Component, Reporting


def groups():
    return group_runs(join_logs(find_logs(Path())))


def names():
    return [(group.env, group.method, len(group.runs)) for group in groups()]


def only_series(source="training", **options):
    return compare(groups(), source, **options).groups[0].series[0]


def test_seeds_are_grouped_and_named_by_what_differs():
    our_run(seed=0, hyperparams={"gamma": 0.9, "ent_coef": 0.0})
    our_run(seed=1, hyperparams={"gamma": 0.9, "ent_coef": 0.0}, threads=2, engine="fast")
    our_run(seed=2, hyperparams={"gamma": 0.9, "ent_coef": 0.0}, reporting=Reporting(eval_freq=9))
    our_run(seed=0, hyperparams={"gamma": 0.99, "ent_coef": 0.0})
    our_run(algo="dqn", env="Acrobot-v1")
    assert names() == [
        ("Acrobot-v1", "DQN", 1),
        ("CartPole-v1", "PPO gamma=0.9", 3),
        ("CartPole-v1", "PPO gamma=0.99", 1),
    ]


def test_a_retired_env_shares_a_panel_only_where_scores_compare():
    for theirs, ours in (("FetchPush-v1", "FetchPush-v4"), ("PandaReach-v1", "PandaReach-v3")):
        rl_zoo_run(algo="tqc", env=theirs, rewards=[1])
        our_run(algo="tqc", env=ours)
    assert [name[:2] for name in names()] == [
        ("FetchPush-v1 / FetchPush-v4", "TQC, RL Zoo"),
        ("FetchPush-v1 / FetchPush-v4", "TQC, sb3-zoo"),
        ("PandaReach-v1", "TQC, RL Zoo"),
        ("PandaReach-v3", "TQC, sb3-zoo"),
    ]


def test_bare_sb3_folders_are_named_by_the_folder_above():
    for name in ("baseline/a", "baseline/b", "idea/a"):
        Path(name).mkdir(parents=True)
        write_logs(Path(name), [1, 2])
    Path("idea/loop").symlink_to("..")
    assert names() == [("Mine-v0", "baseline", 2), ("Mine-v0", "idea", 1)]


def test_the_envs_of_a_run_are_merged_by_their_steps():
    folder = our_run(n_envs=2)
    write_monitor(folder / "0.monitor.csv", [1, 3], length=10)
    write_monitor(folder / "1.monitor.csv", [8], length=15, seconds=1.5)
    series = only_series(window=2)
    assert (series.x.tolist(), series.y.tolist()) == ([20, 30, 40], [1, 4.5, 5.5])
    assert only_series(x_axis="time").x.tolist() == [1, 1.5, 2]
    assert only_series(x_axis="episodes", max_timesteps=30).x.tolist() == [1, 2]


def test_lost_monitor_files_do_not_shorten_the_run():
    rl_zoo_run(config={"n_envs": 8}, rewards=[1, 2])
    assert only_series().x.tolist() == [80, 160]


def test_skipped_frames_are_not_counted_as_steps():
    atari = Component("stable_baselines3.common.atari_wrappers.AtariWrapper")
    our_run(rewards=[1, 2], env_wrappers=(atari,))
    assert only_series().x.tolist() == [2.5, 5]


def test_runs_of_unequal_length_and_spacing(caplog):
    our_run(seed=0, scores=[10, 20, 30, 40], every=100)
    our_run(seed=1, scores=[40, 80], every=200)
    our_run(seed=2, scores=[0, 0], every=100)
    comparison = compare(groups(), "evaluation")
    steps, values = comparison.groups[0].aligned()
    assert steps.tolist() == [200, 300, 400]
    np.testing.assert_array_equal(values, [[20, 40, 0], [30, 60, np.nan], [40, 80, np.nan]])
    (score,) = final_scores(comparison, "mean", 0.95)
    assert (score.seeds, score.timesteps, score.score, score.low, score.high) == (
        2,
        400,
        60,
        40,
        80,
    )
    assert "leaves out 1 of 3 runs, which stopped early" in caplog.text
    assert len(compare(groups(), "evaluation", min_timesteps=300).groups[0].series) == 2


def test_a_seed_trained_twice_counts_once(caplog):
    our_run(seed=0, scores=[1, 2, 3])
    our_run(seed=0, scores=[1, 2])
    our_run(seed=1, scores=[1, 2, 3])
    assert count_text([compare(groups(), "evaluation").groups[0].series]) == "2 seeds"
    assert "CartPole-v1_2: it repeats another run" in caplog.text
    our_run(seed=1, scores=[4, 5, 6])
    assert count_text([compare(groups(), "evaluation").groups[0].series]) == "3 runs"


def test_a_reward_that_is_not_finite_spoils_no_other(caplog):
    our_run(rewards=[1, "nan", 3])
    assert only_series(window=2).y.tolist() == [1, 2]
    assert "not finite" in caplog.text


@pytest.mark.parametrize("content", [b"", b"PK\3\4 cut", None])
def test_damaged_or_pickled_evaluations_are_refused(content):
    path = our_run() / "evaluations.npz"
    np.savez(path, timesteps=[1], results=np.array([{}]))
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(BadInput, match=r"Cannot read .*evaluations\.npz"):
        only_series("evaluation")


def test_envs_are_normalised_by_scores_that_the_user_extends(caplog):
    our_run(env="Mine-v0", scores=[20, 30])
    our_run(env="Other-v0", scores=[5, 6, 7])
    comparison = compare(groups(), "evaluation")
    with pytest.raises(BadInput, match="no common scale"):
        common_suite(comparison, read_references())
    own = Path("own.yaml")
    own.write_text("Mine: [10, 50]\n")
    assert common_suite(comparison, read_references([own])).envs == ["Mine-v0"]
    assert "leave out Other-v0" in caplog.text
    own.write_text("Mine: [10, 50]\nOther-v0: [5, 6]\nPong: [0, 1]")
    suite = common_suite(comparison, read_references([own]))
    assert [runs.tolist() for runs in suite.scores("PPO")] == [[0.5], [2]]
    steps, band = sample_efficiency(suite, "PPO", 0.95)
    assert (steps.tolist(), band.value.tolist()) == ([100, 200], [0.125, 0.75])
    assert reference_of("ALE/Pong-v5", read_references([own])) == (0, 1)
    assert reference_of("PongNoFrameskip-v4", read_references()) == (-20.7, 14.6)


@pytest.mark.parametrize("text", ["Mine: 3", "Mine: [1, 1]", "Mine: [0, .inf]", "- 1", "A: [x, 1]"])
def test_bad_reference_scores_show_the_form(text):
    Path("own.yaml").write_text(text)
    with pytest.raises(BadInput, match=r"MyEnv-v0: \[-200, 250\]"):
        read_references([Path("own.yaml")])
