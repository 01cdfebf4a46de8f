import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.stand_in_hub import stand_in_hub
from zoo import BadInput, RunFailed
from zoo.storage import hub
from zoo.storage.hub import Address, download, offer, upload

ADDRESS = Address("ada/agent")


@pytest.fixture
def server(monkeypatch, tmp_path):
    with stand_in_hub(monkeypatch, tmp_path) as server:
        yield server


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert not any(path.is_symlink() for path in files)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_each_revision_is_a_folder_of_plain_files_without_the_video(server):
    old = server.add("sb3/a", {"a.zip": b"1", "gone": b"2", "a/data": b"3", "replay.mp4": b"4"})
    new = server.add("sb3/a", {"a.zip": b"5"})
    assert contents(download(f"hf://sb3/a@{old}")) == {"a.zip": b"1", "gone": b"2", "a/data": b"3"}
    assert contents(download("hf://sb3/a")) == {"a.zip": b"5"}
    assert download("hf://sb3/a@main").name == new


def test_what_was_downloaded_is_found_while_the_hub_is_down(server):
    server.add("sb3/a", {"a.zip": b"1", "replay.mp4": b"2"})
    folder = download("hf://sb3/a")
    server.is_down = True
    assert download("hf://sb3/a") == folder
    with pytest.raises(RunFailed, match="does not answer"):
        download("hf://sb3/b")


def test_what_was_downloaded_is_found_while_the_hub_limits_requests(server):
    server.add("sb3/a", {"a.zip": b"1"})
    folder = download("hf://sb3/a")
    server.is_down, server.down_status = True, 429
    assert download("hf://sb3/a") == folder
    with pytest.raises(RunFailed, match="limiting requests"):
        download("hf://sb3/b")


def test_a_download_that_cannot_be_made_says_why(server, monkeypatch):
    server.add("sb3/a", {"a.zip": b"123"})
    server.add("ada/secret", {"a.zip": b"1"}, private=True)
    assert contents(download("hf://ada/secret")) == {"a.zip": b"1"}
    del os.environ["HF_TOKEN"]  # the stand-in puts back what was there before it
    monkeypatch.setattr(hub, "MAX_BYTES", 2)
    for ref, message in {
        "hf://sb3/b": "The Hub has no hf://sb3/b",
        "hf://ada/secret": "or it is private",
        "hf://sb3/a@v9": "a revision that its repository lacks",
        "hf://sb3/a": "over the limit",
    }.items():
        with pytest.raises(BadInput, match=message):
            download(ref)


def test_an_upload_replaces_only_what_is_its_own(server):
    server.add("ada/agent", {"notes.md": b"1", "old.safetensors": b"2"})
    files = {"new.safetensors": b"3", "README.md": b"4"}
    made = upload(ADDRESS, files, message="m", private=False, replaced=["old.safetensors", "x"])
    assert contents(download(str(made))) == {"notes.md": b"1", **files}


def test_a_private_upload_never_goes_to_a_public_repository(server):
    before = server.add("ada/agent", {})
    with pytest.raises(BadInput, match="is public, so nothing was pushed"):
        upload(ADDRESS, {"a.safetensors": b"1"}, message="m", private=True)
    assert (server.repositories["ada/agent"].head, server.large_files) == (before, {})


def test_an_upload_without_the_right_is_refused(server):
    with pytest.raises(BadInput, match="refuses your token for hf://sb3/agent"):
        upload(Address("sb3/agent"), {"a": b"1"}, message="m", private=False)


def test_the_offer_names_the_agent_as_the_sb3_organisation_does():
    assert " hf://sb3/dqn-ALE-Pong-v5 " in offer("dqn", "ALE/Pong-v5")


words = st.lists(st.text("aZ09_", min_size=1, max_size=3), min_size=1, max_size=3)
names = st.builds(str.join, st.sampled_from(".-"), words)


@given(names, names, st.none() | names)
def test_an_address_reads_back(organisation, name, revision):
    address = Address(f"{organisation}/{name}", revision)
    assert Address.parse(str(address)) == address


@pytest.mark.parametrize(
    "rest", ["", "a", "a/b/c", "../b", "a/b@", "a/b@../c", "a/b c", "a--b/c", "me:hunter22@a/b"]
)
def test_a_wrong_address_is_refused(rest):
    with pytest.raises(BadInput, match="is no Hub address") as refusal:
        Address.parse(f"hf://{rest}")
    assert "hunter22" not in str(refusal.value)
