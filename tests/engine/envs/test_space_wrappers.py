import itertools

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, Tuple

from tests.support.space_envs import AnySpaces
from zoo.wrappers import BoxActions, DiscreteActions, FlatDictObservation, MultiDiscreteActions


def test_each_action_is_reached_by_exactly_one_choice():
    env, wanted = AnySpaces(acted="tuple"), list(itertools.product([-1, 0, 1], [0, 1]))
    assert [DiscreteActions(env).action(choice) for choice in range(6)] == wanted
    assert [MultiDiscreteActions(env).action(pair) for pair in np.ndindex(3, 2)] == wanted


def test_whole_numbers_share_a_box_equally():
    env = BoxActions(AnySpaces(acted="discrete from 5"))
    assert [env.action([x]) for x in (-9, -1, -0.34, -0.33, 0.33, 0.34, 1)] == [5, 5, 5, 6, 6, 7, 7]


def test_real_numbers_span_their_bounds_or_the_limit():
    def ends(name, **settings):
        return BoxActions(AnySpaces(acted=name), **settings).action([-1, 1]).tolist()

    assert ends("box float64") == [-3, 2]
    assert ends("box unbounded") == ends("box of all floats") == [-10, 10]
    assert ends("box bounded below", limit=3) == [20, 23]
    binned = MultiDiscreteActions(AnySpaces(acted="box float64"), bins=6)
    assert [binned.action([index, 0])[0] for index in range(6)] == [-3, -2, -1, 0, 1, 2]


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("box", {"bins": 1}, "at least 2"),
        ("box", {"limit": 0}, "above 0"),
        ("box", {"bins": 1000}, "limit of 65,536"),
        ("text", {}, "fixed count"),
    ],
)
def test_what_cannot_be_converted_is_refused(name, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        DiscreteActions(AnySpaces(acted=name), **settings)


def test_a_flat_dict_keeps_images_and_loses_no_entry():
    env, image = AnySpaces(), Box(0, 255, (36, 36, 3), np.uint8)
    env.observation_space = Dict(
        a=Dict(b=image), a_b=Tuple([Discrete(3, start=-1)]), a_b_0=Discrete(2)
    )
    flat, frame = FlatDictObservation(env), image.sample()
    seen = flat.observation({"a": {"b": frame}, "a_b": (1,), "a_b_0": 1})
    assert seen in flat.observation_space and seen.pop("a_b") is frame
    assert {key: np.asarray(value).tolist() for key, value in seen.items()} == {
        "a_b_0": [0, 0, 1],
        "a_b_0_": 1,
    }
