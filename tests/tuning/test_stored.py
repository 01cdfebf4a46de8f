import csv
import shutil
import socket
from pathlib import Path

import optuna
import pytest

import zoo
from tests.support.batches import tune
from zoo.spec.workspace import Workspace
from zoo.spec.yaml_files import read_yaml
from zoo.tuning import scores
from zoo.tuning.locks import FileLocks
from zoo.tuning.settings import Finals
from zoo.tuning.studies import StudyPaths, trial_values

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "study-format-1.journal"


def report(storage, **options):
    return zoo.tune(report=True, storage=storage, mlflow=False, plots=False, **options)


def values_of(number, algo, storage):
    return trial_values(
        number, algo, "CartPole-v1", StudyPaths(Workspace.find(), None, storage, None)
    )[0]


def test_a_study_of_format_1_still_reads():
    result = report(shutil.copy(FORMAT_1, "study.log"))
    assert [trial.state for trial in result.trials] == ["COMPLETE"] * 2
    assert (result.seeds, result.final_seeds, len(result.finalists)) == ([0], [10_000], 2)
    values = values_of(1, "ppo", "study.log")
    assert values["learning_rate"] == result.trials[1].sampled["learning_rate"] != 0.001
    with pytest.raises(zoo.BadInput, match="no trial 2"):
        values_of(2, "ppo", "study.log")


def test_a_newer_format_is_refused():
    Path("study.log").write_text(FORMAT_1.read_text().replace('"format":1', '"format":2'))
    with pytest.raises(zoo.BadInput, match="has format 2"):
        report("study.log")


def test_another_programs_study_is_reported_and_never_changed():
    name = "=../theirs"
    study = optuna.create_study(storage="sqlite:///theirs.db", study_name=name)
    study.optimize(lambda trial: trial.suggest_float("=x", 0, 1), n_trials=4)
    result = zoo.tune(report=True, storage="sqlite:///theirs.db", mlflow=False, plots=False)
    assert (result.best_value, result.best_config) == (study.best_value, None)
    assert result.folder.parent == Path("runs/studies").absolute()
    with result.table.open() as file:
        assert [float(row["'=x"]) for row in csv.DictReader(file)] == [
            t.value for t in study.trials
        ]
    with pytest.raises(zoo.BadInput, match="another program"):
        tune(storage="theirs.db", study_name=name)
    with pytest.raises(zoo.BadInput, match="has no study other"):
        report("theirs.db", study_name="other")


def test_a_study_of_rl_zoo_gives_configs_and_trial_values():
    params = {"one_minus_gamma": 0.25, "batch_size_pow": 5, "net_arch": "big", "n_quantiles": 7}
    params |= {"train_freq": 9, "subsample_steps": 2}
    study = optuna.create_study(storage="sqlite:///theirs.db", direction="maximize")
    study.optimize(lambda t: len([t.suggest_categorical(k, [v]) for k, v in params.items()]), 1)
    expected = {"gamma": 0.75, "batch_size": 32, "train_freq": 9, "gradient_steps": 4}
    expected["policy_kwargs"] = {"net_arch": [400, 300], "n_quantiles": 7}
    assert values_of(0, "qrdqn", "theirs.db") == expected
    written = read_yaml(report("theirs.db", algo="qrdqn", env="CartPole-v1").best_config)
    assert (expected | {"n_timesteps": 50_000}).items() <= written["CartPole-v1"].items()
    with pytest.raises(zoo.BadInput, match="not RL Zoo's for ppo"):
        values_of(0, "ppo", "theirs.db")


@pytest.mark.parametrize("name", ["notes.db", "notes.log"])
def test_a_file_that_is_no_study_is_refused_and_left_alone(name):
    Path(name).write_text("my notes, which are not a database\nand go on here")
    with pytest.raises(zoo.BadInput, match="Cannot open"):
        report(name)
    assert Path(name).read_text().endswith("go on here")


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_a_server_that_is_down_is_named_without_the_password(scheme):
    with socket.socket() as closed, pytest.raises(zoo.BadInput, match="Cannot open") as raised:
        closed.bind(("127.0.0.1", 0))
        report(f"{scheme}://me:hunter22@127.0.0.1:{closed.getsockname()[1]}/studies")
    assert "refused" in str(raised.value) and "hunter22" not in str(raised.value)


def test_a_lock_has_one_holder(tmp_path):
    mine, theirs = FileLocks(tmp_path / "study.db"), FileLocks(tmp_path / "study.db")
    assert mine.take("a") and not mine.take("a") and not theirs.take("a") and theirs.take("b")
    mine.close()
    assert theirs.take("a")


def test_one_lucky_seed_neither_lifts_a_trial_nor_wins_the_finals():
    assert scores.aggregate([1, 2, 900]) == 2 and scores.aggregate([1, 2, 4, 900]) == 3
    seeds = {0: [1, 1, 1, 1], 1: [0, 2, 2, 900], 2: [3, 3, 3, 3], 3: [9, 9, 9, None]}
    ranked = scores.ranked_finalists(Finals(n_trials=4, seeds=[1, 2, 3, 4], scores=seeds))
    assert [finalist.number for finalist in ranked] == [2, 1, 0, 3]
    gain = scores.gain(ranked[0], ranked)
    assert (gain.value, gain.low, gain.high) == (2, 2, 2)
