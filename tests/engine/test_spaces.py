import json

import numpy as np
from gymnasium import spaces as gym_spaces
from hypothesis import given
from hypothesis import strategies as st

from zoo.engine import spaces

bounds = st.lists(st.floats(0, width=32), min_size=1, max_size=4).map(np.float32)
leaves = st.one_of(
    bounds.map(lambda high: gym_spaces.Box(-high, high)),
    st.just(gym_spaces.Box(0, 255, (4, 4, 3), np.uint8)),
    st.builds(gym_spaces.Discrete, st.integers(1, 9), start=st.integers(-3, 3)),
    st.builds(gym_spaces.MultiDiscrete, st.lists(st.integers(1, 9), min_size=1, max_size=3)),
    st.builds(gym_spaces.MultiBinary, st.integers(1, 9)),
)


@given(
    leaves
    | st.dictionaries(st.text(), leaves, min_size=1).map(lambda d: gym_spaces.Dict([*d.items()]))
)
def test_spaces_survive_json_in_their_order(space):
    rebuilt = spaces.rebuild(json.loads(json.dumps(spaces.describe(space), allow_nan=False)))
    assert rebuilt == space and repr(rebuilt) == repr(space)
