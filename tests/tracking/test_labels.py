from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.tracked_runs import PROVENANCE, a_spec
from zoo.spec.run_spec import Component, Reporting
from zoo.tracking import labels
from zoo.tracking.tracker import client_settings


def test_params_have_one_entry_for_each_leaf():
    spec = a_spec(
        hyperparams={"policy_kwargs": {"net_arch": [64, 64]}, "target_kl": None},
        env_kwargs={"a?": 1, "a!": 2, "map": "x" * 7000},
        env_wrappers=(Component("w.Skip", {"skip": 2}), Component("w.Skip", {"skip": 4})),
    )
    expected = {
        "policy_kwargs.net_arch": "[64, 64]",
        "target_kl": "null",
        "env_kwargs.a_": "1",
        "env_kwargs.a__2": "2",
        "env_kwargs.map": "x" * 6000,
        "env_wrappers": '["w.Skip", "w.Skip"]',
        "Skip.skip": "2",
        "Skip_2.skip": "4",
    }
    assert expected.items() <= labels.params(spec, PROVENANCE).items()


def test_a_group_holds_the_seeds_of_one_configuration():
    group = labels.group_name(a_spec())
    assert labels.group_name(a_spec(seed=5, reporting=Reporting(eval_freq=1))) == group
    assert labels.group_name(a_spec(hyperparams={"gamma": 0.5})) != group


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.text(st.sampled_from("./a \n:é") | st.characters(), max_size=12))
@example("a/" * 200)
def test_mlflow_accepts_every_key(name):
    with client_settings():
        from mlflow.utils.validation import _validate_metric

    key = labels.valid_key(name)
    _validate_metric(key, 1.0, 0, 0)
    assert labels.valid_key(key) == key
