"""A user's class inherits its parent's record, and its own arguments are checked."""

import re
from pathlib import Path

import pytest

import zoo
from tests.support.specs import resolved
from zoo.spec.algorithms import ALGORITHMS, is_own
from zoo.spec.names import own_names
from zoo.spec.own_algorithms import find_algorithm

OWN = "tests.support.own_algorithms"


def reinforce(**values):
    return resolved(f"{OWN}.Reinforce", "CartPole-v1", hyperparams=values)[0]


@pytest.mark.parametrize("record", ALGORITHMS.values(), ids=ALGORITHMS)
def test_a_subclass_gets_the_spec_of_its_parent(record, tmp_path):
    module, _, name = record.dotted_name.partition(".")
    (tmp_path / f"child_{record.name}.py").write_text(
        f"import {module}\nclass Child({module}.{name}):\n"
        "    def __init__(self, *args, **kwargs): super().__init__(*args, **kwargs)\n"
    )
    algo = f"child_{record.name}.Child"
    found = find_algorithm(algo)
    assert (found.parent, found.arguments) == (record.name, record.arguments)
    assert set(found.policies) == set(record.policies) and found.policies[0] == record.policies[0]
    ours, theirs = (resolved(each, "Pendulum-v1")[0] for each in (algo, record.name))
    differing = {
        key for key in ours.__struct_fields__ if getattr(ours, key) != getattr(theirs, key)
    }
    assert differing == {"algo"} and own_names(ours) == [algo]


def test_it_acts_in_its_parents_spaces_unless_it_names_others(tmp_path):
    (tmp_path / "discrete_sac.py").write_text(
        "from stable_baselines3 import SAC\n"
        "class Plain(SAC): pass\n"
        "class Discrete(SAC):\n"
        "    def __init__(self, **kwargs):\n"
        "        super(SAC, self).__init__(supported_action_spaces=None, **kwargs)\n"
    )
    assert find_algorithm("discrete_sac.Plain").actions == ("Box",)
    assert "Discrete" in find_algorithm("discrete_sac.Discrete").actions


def test_its_own_defaults_are_written_into_the_spec():
    assert reinforce().hyperparams == {
        **{"learning_rate": 0.01, "n_steps": 16, "gamma": 0.9, "entropy": 0.01},
        **{"baseline": "mean", "accumulate": 2, "scale": 1, "whiten": False, "label": "plain"},
        "api_key": None,
    }


@pytest.mark.parametrize(
    ("key", "given", "stored"),
    [
        ("accumulate", "1e3", 1000),
        ("scale", 0.5, 0.5),
        ("scale", 2.0, 2),
        ("whiten", "no", False),
        ("entropy", "lin_1e-2", "lin_0.01"),
        ("entropy", 1, 1.0),
        ("baseline", "none", "none"),
        ("label", "1e3", "1e3"),
    ],
)
def test_values_take_the_type_of_the_annotation_or_default(key, given, stored):
    value = reinforce(**{key: given}).hyperparams[key]
    assert (value, type(value)) == (stored, type(stored))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"acumulate": 1}, "Did you mean accumulate?"),
        ({"gae_lambda": 1}, "has no hyperparameter 'gae_lambda'"),
        ({"accumulate": 1.5}, "accumulate takes a whole number"),
        ({"accumulate": None}, "accumulate takes a number"),
        ({"scale": "lin_1"}, "scale takes a number"),
        ({"whiten": "maybe"}, "whiten takes true or false"),
        ({"baseline": "median"}, "baseline takes mean or none"),
        ({"label": 3}, "label takes text"),
        ({"gamma": 2}, "gamma takes a number from 0 to 1"),
        ({"policy": "CnnPolicy"}, "has no policy CnnPolicy"),
    ],
)
def test_wrong_values_are_refused(values, message):
    with pytest.raises(zoo.BadInput, match=re.escape(message)):
        reinforce(**values)


def test_the_catalogue_wins_over_a_changed_default_with_a_notice():
    algo = f"{OWN}.AnnealedEntropy"
    spec, notices = resolved(algo, "CartPole-v1")
    assert spec.hyperparams["gamma"] == 0.98
    assert notices == [
        f"catalogue:ppo overrides defaults of {algo}, with gamma 0.98. "
        "Give your own with -params or --conf-file."
    ]
    assert resolved(algo, "Unlisted-v0")[0].hyperparams["gamma"] == 0.5


def test_a_catalogue_value_that_it_does_not_take_is_left_out_and_a_users_is_refused():
    algo = f"{OWN}.DropsSeed"
    spec, notices = resolved(algo, "CartPole-v1")
    assert spec.hyperparams == {} and f"{algo} does not take ent_coef" in notices[0]
    Path("mine.yml").write_text("default: {n_timesteps: 10, ent_coef: 0}")
    with pytest.raises(zoo.BadInput, match="has no hyperparameter 'ent_coef'"):
        resolved(algo, "CartPole-v1", conf_file="mine.yml")


@pytest.mark.parametrize(
    ("algo", "message"),
    [
        (f"{OWN}.Reinforse", "Did you mean Reinforce?"),
        (f"{OWN}.RecentBuffer", "is not an SB3 algorithm"),
        (f"{OWN}._descend", "is not an SB3 algorithm"),
        (f"{OWN}.TakesNoSeed", "takes no seed and no device"),
        (f"{OWN}.DropsSeed", "drops its seed"),
        (f"{OWN}.NoPolicies", "has no default for learning_rate, n_steps, gamma"),
        ("no_such_module.Algorithm", "There is no module no_such_module"),
        ("__main__.Algorithm", "Move the class into a module"),
        ("mine.py", "Name a class of your own as MODULE.Class"),
        ("mine:Algorithm", "Name a class of your own as MODULE.Class"),
    ],
)
def test_a_class_that_cannot_work_is_refused_before_any_run_exists(algo, message):
    with pytest.raises(zoo.BadInput, match=re.escape(message)):
        zoo.train(algo, "CartPole-v1", n_timesteps=10, mlflow=False)
    assert not list(Path().glob("runs/*/*"))


@pytest.mark.parametrize("name", ["../a.B", "a/b.C", "a..B", "a.B\n", "a.", "a." + "B" * 200])
def test_a_name_is_safe_as_a_folder(name):
    assert not is_own(name)


def test_no_module_asks_for_the_built_in_record_of_a_spec_unless_it_has_checked():
    """`algorithm` refuses a user's class. Jobs call `find_algorithm`."""
    sources = {path: path.read_text() for path in Path(zoo.__file__).parent.rglob("*.py")}
    asks = re.compile(r"(?<![\w.])algorithm\([\w.]*spec\.algo\)")
    assert not [
        p.name for p, text in sources.items() if asks.search(text) and "is_own(" not in text
    ]
