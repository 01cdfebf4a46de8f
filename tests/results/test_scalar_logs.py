"""progress.csv and TensorBoard's event files."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
import stable_baselines3 as sb3
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure

from zoo.errors import BadInput
from zoo.results import events
from zoo.results.discovery import find_logs
from zoo.results.joining import join_logs
from zoo.results.series import NotLogged, evaluation_series, training_series

CLEAN = (
    "time/total_timesteps,rollout/ep_rew_mean,note,time/time_elapsed,eval/mean_reward\n"
    '2048,-1234.5,"a, b",3,\n3000,,,,-7.25\n4096,21.125,,9,\n'
)


def series(path, key="reward", x_axis="steps"):
    (run,) = join_logs(find_logs(Path(path)))
    found = evaluation_series(run, key) if x_axis == "eval" else training_series(run, key, x_axis)
    return np.array([found.x, found.y]).tolist()


def read(content, **options):
    Path("progress.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return series("progress.csv", **options)


def log_events(steps, reward):
    logger = configure("new", ["tensorboard"])
    for step in steps:
        logger.record("rollout/ep_rew_mean", reward)
        logger.dump(step)
    logger.close()
    Path("tb").mkdir(exist_ok=True)
    (file,) = Path("new").iterdir()
    return file.rename(f"tb/{file.name}")


def saved_again(separator, decimal_mark):
    text = io.StringIO()
    rows = csv.reader(CLEAN.replace(".", "·").splitlines())
    csv.writer(text, delimiter=separator).writerows(
        [cell.replace("·", decimal_mark) for cell in row] for row in rows
    )
    return text.getvalue()


def test_every_format_of_one_real_run_gives_the_same_values():
    model = sb3.PPO("MlpPolicy", "CartPole-v1", n_steps=32, batch_size=32, n_epochs=1, seed=0)
    model.set_logger(configure("logs", ["csv", "tensorboard"]))
    env = make_vec_env("CartPole-v1", seed=0)
    model.learn(128, EvalCallback(env, n_eval_episodes=2, eval_freq=50, log_path="logs"))
    model.logger.close()
    progress, event_file = "logs/progress.csv", next(Path("logs").glob("events*"))
    steps, rewards = series(progress)
    assert steps[-1] == 128 and rewards[-1] == np.mean([e["r"] for e in model.ep_info_buffer])
    for key in ("reward", "length", "train/value_loss"):
        np.testing.assert_allclose(series(event_file, key), series(progress, key), rtol=1e-6)
    for path in (progress, event_file):
        assert series(path, x_axis="eval") == series("logs/evaluations.npz", x_axis="eval")
    with pytest.raises(NotLogged, match="needs info"):
        series("logs", "success")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN + "5000,3",
        "My run\n\n" + CLEAN + "\n,,,,\n",
        CLEAN.replace("total_timesteps", "total timesteps"),
        saved_again(";", ",").encode("utf-8-sig"),
        saved_again(",", ","),
        saved_again("\t", ".").encode("utf-16"),
    ],
)
def test_progress_reads_as_people_save_it(content):
    assert read(content) == [[2048, 4096], [-1234.5, 21.125]]
    assert read(content, x_axis="time")[0] == [3, 9]
    assert read(content, x_axis="eval") == [[3000], [-7.25]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2048", "2.048", "line 2 has '2.048' in the column time/total_timesteps"),
        ("-1234.5", '"-1,234"', "line 2 has '-1,234' in the column rollout/ep_rew_mean"),
        ("4096", "Total", "line 4 has 'Total'"),
        ("3000,,", "3000,", "line 3 has 4 cells"),
        ("time/total_timesteps", "steps", "no header line with the column time/total_timesteps"),
    ],
)
def test_what_is_ambiguous_in_progress_is_refused_by_its_line(old, new, message):
    with pytest.raises(BadInput, match=message):
        read(CLEAN.replace(old, new))


def test_a_resumed_run_replaces_the_steps_that_it_repeats(caplog):
    log_events([10, 20], 1)
    log_events([30, 40], 2)
    assert series("tb") == [[10, 20, 30, 40], [1, 1, 2, 2]] and not caplog.text
    log_events([35, 50], 3)
    assert series("tb") == [[10, 20, 30, 35, 50], [1, 1, 2, 3, 3]]
    assert "The steps of tb go back" in caplog.text


def test_damaged_event_files_are_named(caplog, monkeypatch):
    file = log_events([10, 20, 30], 1)
    file.write_bytes(file.read_bytes()[:-5])
    assert series("tb")[0] == [10, 20] and "is cut short or damaged" in caplog.text
    file.write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(BadInput, match="is not a TensorBoard event file"):
        series("tb")
    monkeypatch.setattr(events, "MAX_BYTES", 10)
    with pytest.raises(BadInput, match="over the limit"):
        series("tb")
