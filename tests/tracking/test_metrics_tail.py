import json
from itertools import count

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from zoo.tracking.metrics_tail import MetricsTail


@settings(
    max_examples=100,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    rows=st.lists(st.sets(st.sampled_from("abc"), min_size=1), min_size=1, max_size=12),
    looks=st.lists(st.tuples(st.integers(0, 12), st.integers(0, 30), st.booleans()), max_size=8),
)
def test_each_value_comes_once_through_cuts_torn_lines_and_restarts(tmp_path, rows, looks):
    path, clock, lines, seen = tmp_path / "metrics.jsonl", count(1), [], []
    tail = MetricsTail(path, {})
    for length, torn_bytes, restarts in [*looks, (len(rows), 0, False)]:
        del lines[length:]
        for step in range(len(lines), min(length, len(rows))):
            row = {"step": step, "time": next(clock) ** 3, "values": dict.fromkeys(rows[step], 1)}
            lines.append(json.dumps(row) + "\n")
        path.write_text("".join(lines) + '{"step": 99, "time": 1, "values": {}}'[:torn_bytes])
        if restarts:
            tail = MetricsTail(path, {key: step for step, key in seen})
        seen += [(point.step, point.key) for point in tail.new_points()]

    assert sorted(seen) == sorted((step, key) for step, keys in enumerate(rows) for key in keys)


def test_a_damaged_line_is_passed_over_and_two_lines_may_share_a_step(tmp_path):
    path = tmp_path / "metrics.jsonl"
    path.write_bytes(
        b'{"step": 5, "time": 1.5, "values": {"eval/mean_reward": 9}}\n\x00\xff{\n'
        b'{"step": 5, "time": 2.5, "values": {"train/loss": 0.5}}\n'
    )
    points = list(MetricsTail(path, {}).new_points())
    assert points == [("eval/mean_reward", 9.0, 1500, 5), ("train/loss", 0.5, 2500, 5)]
