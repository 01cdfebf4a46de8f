"""Format 2 of the index, as data."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import zoo
from zoo.registry.entry import Entry, Move, RecordedScore, Version
from zoo.registry.index import Index
from zoo.registry.settling import renumber
from zoo.spec.workspace import Workspace
from zoo.storage import objects

NAME = "ppo/CartPole-v1"
INDEX = Index(Workspace(Path()))
STORED = Path(__file__).parents[1] / "fixtures" / "index-format-2.jsonl"


def published(digits, records=()):
    entry = Entry(NAME, records)
    for digit in digits:
        entry.add(
            Version(
                number=entry.next_number,
                digest=digit * 64,
                score=RecordedScore(mean_reward=1, std_reward=0, episodes=1, seed=0),
                origin="publish",
                folder=None,
                files=objects.describe({"manifest.json": b"{}"}),
            )
        )
    return entry


def stored(content):
    INDEX.path(NAME).parent.mkdir(parents=True, exist_ok=True)
    INDEX.path(NAME).write_bytes(content)
    return INDEX.read(NAME)


@pytest.mark.parametrize("start, end", [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n\r\n")])
def test_a_format_2_entry_opens_whole(start, end):
    entry = stored(start + STORED.read_bytes().replace(b"\n", end))
    assert [(v.number, v.digest[0]) for v in entry.versions] == [(1, "a"), (2, "b"), (3, "c")]
    assert entry.select("champion").number == 1 and entry.select(None).number == 3
    assert [(move.digest[0], move.forced, move.rollback) for move in entry.moves] == [
        ("a", False, False),
        ("c", True, False),
        ("a", False, True),
    ]
    assert entry.select("1").logs["metrics.jsonl"].size == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"format":2', b'"format":3', "Upgrade sb3-zoo"),
        (b"ppo/CartPole-v1", b"ppo/Other-v1", "does not say that it is"),
        (b'"alias":"champion","digest":"c', b'"alias":"champion","digest":"d', "does not have"),
        (b"metrics.jsonl", b"../metrics.jsonl", "restore it from git"),
        (b'"new":3}', b'"new":3', "restore it from git"),
    ],
)
def test_a_damaged_or_newer_entry_is_refused(old, new, message):
    assert old in STORED.read_bytes()
    with pytest.raises(zoo.BadInput, match=message):
        stored(STORED.read_bytes().replace(old, new))


some_digits = st.lists(st.sampled_from("abcdef"), unique=True)


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(some_digits, some_digits, st.randoms(use_true_random=False))
def test_any_merge_keeps_every_version_and_every_shared_number(shared, local, random):
    theirs, ours = published(shared), published(local)
    records = [*theirs.records, *ours.records]
    random.shuffle(records)
    merged = Entry(NAME, records)

    renumber(merged, {}, theirs.claims)

    assert merged.is_settled
    assert {version.digest[0] for version in merged.versions} == {*shared, *local}
    assert all(merged.select(str(number)).digest == digest for number, digest in theirs.claims)
    assert Entry(NAME, [*merged.records, *ours.records]).versions == merged.versions


def test_the_numbers_of_a_teams_mlflow_win_over_those_that_no_one_else_has_seen():
    merged = Entry(NAME, [*published("bc").records, *published("a").records])
    renumber(merged, {"a" * 64: 1, "b" * 64: 2, "c" * 64: 3}, [])
    assert [version.digest[0] for version in merged.versions] == ["a", "b", "c"]


def test_a_rollback_forgets_the_holders_that_it_undoes():
    entry = published("abc")
    for digit, rollback in [("a", False), ("b", False), ("c", False), ("b", True)]:
        entry.add(Move(alias="champion", digest=digit * 64, rollback=rollback))
    assert [move.digest[0] for move in entry.holders("champion")] == ["a", "b"]
