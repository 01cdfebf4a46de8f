"""Which bare log files are one run, and which runs are seeds of one method."""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure

from tests.support.logged_runs import our_run, write_logs, write_monitor
from zoo.errors import BadInput
from zoo.results.comparison import compare
from zoo.results.discovery import find_logs
from zoo.results.groups import describe_groups, group_runs, independent
from zoo.results.joining import join_logs
from zoo.spec.run_spec import Reporting


def write(name, started=None, learning_rate=0.001):
    """A log with results of its own. Unless told, no two were written at the same time."""
    path, own = Path(name), zlib.crc32(name.encode())
    rewards = np.random.default_rng(own).integers(1000, size=5).tolist()
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".npz":
        np.savez(path, timesteps=[10, 20, 30, 40, 50], results=np.c_[rewards])
    elif "monitor" in path.name:
        rows = "".join(f"{reward},10,{i + 1}\n" for i, reward in enumerate(rewards))
        path.write_text(f"#{json.dumps({'t_start': started or own})}\nr,l,t\n{rows}")
    else:
        logger = configure(str(path.parent), ["csv" if path.suffix else "tensorboard"])
        for step, reward in enumerate(rewards, 1):
            logger.record("rollout/ep_rew_mean", reward)
            logger.record("train/learning_rate", learning_rate)
            logger.record("train/loss", 1 / step)
            logger.record("time/total_timesteps", 10 * step, exclude="tensorboard")
            logger.dump(10 * step)
        logger.close()


def groups(*paths, group_by="auto", monitor_files="auto"):
    logs = [log for path in paths or ["."] for log in find_logs(Path(path))]
    return independent(group_runs(join_logs(logs, monitor_files), group_by))


def counts(*paths, **options):
    return {group.method: len(group.runs) for group in groups(*paths, **options)}


def expand(pattern):
    before, brace, rest = pattern.partition("{")
    choices, _, after = rest.partition("}")
    if not brace:
        return [pattern]
    return [before + choice + tail for choice in choices.split(",") for tail in expand(after)]


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("{dqn,ppo}/results/logs/monitor.csv", {"DQN": 1, "PPO": 1}),
        ("logs/{baseline,idea}/monitor.csv", {"baseline": 1, "idea": 1}),
        ("logs/{dqn,ppo}.monitor.csv", {"DQN": 1, "PPO": 1}),
        ("logs/monitor_{dqn,ppo}.csv", {"DQN": 1, "PPO": 1}),
        ("{dqn,ppo}/seed{0,1,7}/logs/monitor.csv", {"DQN": 3, "PPO": 3}),
        ("seed_{1,2}/{dqn,ppo}/progress.csv", {"DQN": 2, "PPO": 2}),
        ("logs/{a2c,td3}_s{0,1}/evaluations.npz", {"A2C": 2, "TD3": 2}),
        ("logs/myNetSeed{3,9}.monitor.csv", {"myNet": 2}),
        ("idea/run-{1,5}/monitor.csv", {"idea": 2}),
        ("ppo/{0,42,123}/monitor.csv", {"PPO": 3}),
        (
            "ppo/seed1_2024-01-02_10-00/monitor.csv ppo/seed2_2024-01-03_11-30/monitor.csv",
            {"PPO": 2},
        ),
        ("ppo/{20240102-1000,20240103-1130}/monitor.csv", {"20240102-1000": 1, "20240103-1130": 1}),
        ("tb/{PPO_1,PPO_3,DQN_1}/events", {"DQN": 1, "PPO": 2}),
        ("s3/seed1/{20240102,20240103}/monitor.csv", {"20240102": 1, "20240103": 1}),
        ("tb/wide_{1,2}/events", {"wide": 2}),
        ("tb/batch_{64,128}/events", {"batch_64": 1, "batch_128": 1}),
        ("logs/ppo_{64,128}/monitor.csv", {"ppo_64": 1, "ppo_128": 1}),
        ("logs/layers_{1,2}/monitor.csv", {"layers_1": 1, "layers_2": 1}),
        ("n_envs/{1,2,4}/monitor.csv", {"1": 1, "2": 1, "4": 1}),
        ("lr_{0.1,0.2}/seed{0,1}/monitor.csv", {"lr_0.1": 2, "lr_0.2": 2}),
        ("study/trial_{0,1}/evaluations.npz", {"trial_0": 1, "trial_1": 1}),
        ("logs/env{1,2}/monitor.csv", {"env1": 1, "env2": 1}),
        ("ppo/{logs,results}/monitor.csv", {"logs": 1, "results": 1}),
        ("ppo/{0,1,2}.monitor.csv", {"PPO": 3}),  # one after another, so not parallel envs
        ("ppo/seed{0,1}/{monitor.csv,progress.csv,evaluations.npz,events}", {"PPO": 2}),
        ("ppo/seed{0,1}/{logs/0.monitor.csv,eval/evaluations.npz,tb/PPO_1/events}", {"PPO": 2}),
        ("logs/ppo_seed{0,1}/monitor.csv tb/ppo_seed{0,1}_1/events", {"PPO": 2}),
        ("ppo/seed{0,1}/{train,eval}/monitor.csv", {"PPO": 2}),
        ("ppo/{monitor.csv,eval_monitor.csv}", {"PPO": 1}),
    ],
)
def test_only_runs_that_differ_in_a_seed_are_one_method(layout, expected):
    for name in (name for pattern in layout.split() for name in expand(pattern)):
        write(name)
    assert counts() == expected
    assert counts(*(file for file in Path().rglob("*.*") if file.is_file())) == expected


def test_logs_that_cannot_be_paired_are_not_counted_twice():
    for name in expand("{logs/ppo/seed5/monitor.csv,logs/ppo/seed6/monitor.csv}"):
        write(name)
    for name in expand("tb/PPO_{1,2}/events"):
        write(name)
    assert counts() == {"logs/ppo/*": 2, "tb/PPO_*": 2}


def test_a_method_has_one_name_on_every_env():
    for name in expand("logs/{ppo,sac}_{Pendulum-v1,Mine-v0}_seed{0,1}/progress.csv"):
        write(name)
    assert [(group.env, group.method, len(group.runs)) for group in groups()] == [
        (env, method, 2) for env in ("Mine-v0", "Pendulum-v1") for method in ("PPO", "SAC")
    ]


@pytest.mark.parametrize(
    "layout", ["{0,1}.monitor.csv", "env_{0,1}/monitor.csv", "rank{0,1}.monitor.csv"]
)
def test_parallel_envs_are_one_run_also_when_named_one_by_one(layout):
    files = expand(f"ppo/{layout}")
    for index, name in enumerate(files):
        write(name, started=100 + index)
    for found in (groups(), groups(*files)):
        (series,) = compare(found, "training").groups[0].series
        assert (found[0].method, series.steps[-1]) == ("PPO", 100)
    assert "ppo (2 parallel envs)" in describe_groups(groups())
    assert sum(counts(monitor_files="runs").values()) == 2


def test_numbered_folders_are_envs_only_if_they_stepped_together():
    venv = make_vec_env("CartPole-v1", 3, seed=0, monitor_dir="real")
    venv.reset()
    for _ in range(100):
        venv.step(np.zeros(3, int))
    venv.close()
    for rank in range(3):
        Path("real", str(rank)).mkdir()
        Path(f"real/{rank}.monitor.csv").rename(f"real/{rank}/monitor.csv")
        write(f"together/{rank}/monitor.csv", started=100 + rank / 2)
    assert counts() == {"real": 1, "together": 3}
    assert counts(monitor_files="envs") == {"real": 1, "together": 1}


def test_the_monitors_of_our_own_run_are_one_run_when_named_one_by_one():
    folder = our_run(n_envs=2, rewards=[1, 2])
    write_monitor(folder / "1.monitor.csv", [3, 4])
    assert counts(*folder.glob("*.csv")) == {"PPO": 1}


def test_the_event_files_of_our_own_run_are_not_another_run():
    our_run(rewards=[1], reporting=Reporting(tensorboard_log=str(Path("tb").absolute())))
    write("tb/CartPole-v1/PPO_1/events")
    write("tb/theirs_1/events")
    assert counts() == {"PPO": 1, "theirs": 1}


@pytest.mark.parametrize("log", ["monitor.csv", "progress.csv", "evaluations.npz", "events"])
def test_a_copy_is_not_a_seed(log, caplog):
    write(f"ppo/seed0/{log}")
    write(f"ppo/seed1/{log}")
    shutil.copytree("ppo/seed0", "ppo/seed2")
    assert counts() == {"PPO": 2}
    assert "ppo/seed2 is left out: its results repeat those of ppo/seed0" in caplog.text


def test_an_earlier_copy_is_left_out_and_runs_that_never_learnt_are_not():
    write("ppo/seed1/monitor.csv")
    early = Path(shutil.copytree("ppo/seed1", "ppo/seed0"), "monitor.csv")
    early.write_text("".join(early.read_text().splitlines(True)[:-2]))
    for seed in range(3):
        Path(f"dqn/seed{seed}").mkdir(parents=True)
        write_logs(Path(f"dqn/seed{seed}"), scores=[-200, -200])
    assert [[run.seed for run in group.runs] for group in groups()] == [[0, 1, 2], [1]]


def test_numbered_runs_with_other_logged_settings_are_other_methods():
    for number, rate in enumerate((0.001, 0.001, 0.01), 1):
        write(f"tb/PPO_{number}/events", learning_rate=rate)
    assert counts() == {"PPO learning_rate=0.001": 2, "PPO learning_rate=0.01": 1}


def test_the_logs_of_one_continued_run_are_not_seeds():
    for part in range(20):
        Path(f"run_{part}").mkdir()
        rows = "".join(f"{step},{step}\n" for step in range(30 * part + 10, 30 * part + 31, 10))
        Path(f"run_{part}/progress.csv").write_text(
            f"time/total_timesteps,rollout/ep_rew_mean\n{rows}"
        )
    (series,) = compare(groups(), "training").groups[0].series
    assert series.x.tolist() == series.y.tolist() == list(range(10, 601, 10))


def test_the_user_can_group_otherwise():
    for name in expand("{old,new}/{first,second}/monitor.csv"):
        write(name)
    assert set(counts().values()) == {1}
    assert counts(group_by="parent") == counts(group_by="^(old|new)/") == {"old": 2, "new": 2}
    assert counts(group_by="first|second") == {"first": 2, "second": 2}
    for pattern, message in (("parnt", "Did you mean parent"), ("(", "is not valid")):
        with pytest.raises(BadInput, match=message):
            counts(group_by=pattern)
