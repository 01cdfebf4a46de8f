"""The Hugging Face Hub, through its own client: addresses, downloads and uploads."""

from __future__ import annotations

import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import filelock

from zoo.agent import atomic
from zoo.errors import BadInput, RunFailed, ZooError
from zoo.spec.masking import mask_text
from zoo.spec.workspace import Workspace

SCHEME = "hf://"
MAX_BYTES = 8 * 2**30
MAX_FILES = 1000

_NAME = r"\w(?:[\w.-]{0,94}\w)?"
_ADDRESS = re.compile(rf"{SCHEME}({_NAME}/{_NAME})/?(?:@({_NAME}(?:/{_NAME})*))?", re.ASCII)
_NOT_NEEDED = ["*.mp4", "*.gif", "*/*.pth"]  # videos, and the unpacked copy of an SB3 zip
_ANSWER_SECONDS = 30
_BUSY = (408, 429)
_LOG_IN = "Log in with `hf auth login`, or set HF_TOKEN"


@dataclass(frozen=True)
class Address:
    repository: str
    revision: str | None = None

    @classmethod
    def parse(cls, ref: str, *, with_revision: bool = True) -> Address:
        match = _ADDRESS.fullmatch(ref)
        if match and match[2] and not with_revision:
            raise BadInput(f"A push goes to the main branch. Leave @{match[2]} out of {ref}.")
        if not match or ".." in ref or "--" in match[1]:
            raise BadInput(
                f"{mask_text(ref)[:200]!r} is no Hub address. One looks like "
                "hf://sb3/ppo-CartPole-v1, and may end in @ and a branch, tag or commit."
            )
        return cls(match[1], match[2])

    def __str__(self) -> str:
        return f"{SCHEME}{self.repository}" + (f"@{self.revision}" if self.revision else "")


def repository_name(algo: str, env: str) -> str:
    """As the `sb3` organisation names its repositories."""
    return f"{algo}-{env.rpartition(':')[2].replace('/', '-')}"


def offer(algo: str, env: str) -> str:
    """A sentence that points to RL Zoo's published agent. It asks the Hub nothing."""
    address = Address(f"sb3/{repository_name(algo, env)}")
    return f"If RL Zoo has published this agent, {address} names it on the Hugging Face Hub."


def download(ref: str) -> Path:
    """A folder, named after the commit, with the repository's files less its videos.

    What was downloaded before is still found when the Hub is out of reach.
    """
    from huggingface_hub import snapshot_download

    address = Address.parse(ref)
    with _explained(address):
        snapshot = Path(
            snapshot_download(
                address.repository,
                revision=address.revision,
                ignore_patterns=_NOT_NEEDED,
                local_files_only=not _answers_within_limits(address),
            )
        )
    # The client's cache is made of links, which neither the gate nor a container follows.
    folder = Workspace.find().cache / "hub" / address.repository / snapshot.name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.parent / ".lock"):
        if not folder.is_dir():
            with atomic.new_folder(folder) as partial:
                shutil.copytree(snapshot, partial, dirs_exist_ok=True)
    return folder


def logged_in_as(destination: str) -> str:
    from huggingface_hub import HfApi

    with _explained(destination):
        return HfApi().whoami()["name"]


def upload(
    address: Address,
    files: Mapping[str, bytes],
    *,
    message: str,
    private: bool,
    replaced: Collection[str] = (),
) -> Address:
    """Commit `files` at once, remove those of `replaced` not among them, and name the commit."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    api, repository = HfApi(), address.repository
    with _explained(address):
        api.create_repo(repository, private=private or None, exist_ok=True)
        before = api.model_info(repository, timeout=_ANSWER_SECONDS)
        if private and not before.private:
            raise BadInput(
                f"{address} exists and is public, so nothing was pushed. Make it private in its "
                "settings, or choose another name."
            )
        stale = {file.rfilename for file in before.siblings or ()} & {*replaced} - {*files}
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(name, content) for name, content in files.items()),
            *(CommitOperationDelete(name) for name in sorted(stale)),
        ]
        commit = api.create_commit(repository, operations, commit_message=message)
    return Address(repository, commit.oid)


def _answers_within_limits(address: Address) -> bool:
    """False where the Hub is busy or out of reach. A repository that is too large is refused."""
    from huggingface_hub import HfApi
    from huggingface_hub.errors import HfHubHTTPError

    try:
        found = HfApi().model_info(
            address.repository,
            revision=address.revision,
            files_metadata=True,
            timeout=_ANSWER_SECONDS,
        )
    except HfHubHTTPError as error:
        if error.response.status_code < 500 and error.response.status_code not in _BUSY:
            raise
        return False
    except Exception:  # the kinds belong to whichever HTTP library the client uses
        return False
    sizes = [
        file.size or 0
        for file in found.siblings or ()
        if not any(fnmatch(file.rfilename, pattern) for pattern in _NOT_NEEDED)
    ]
    if sum(sizes) > MAX_BYTES or len(sizes) > MAX_FILES:
        raise BadInput(
            f"{address} is over the limit of {MAX_BYTES // 2**30} GiB and {MAX_FILES:,} files. "
            "Download the agent's own files with `hf download`, and name their folder."
        )
    return True


@contextmanager
def _explained(address: Address | str) -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except ZooError:
        raise
    except errors.LocalTokenNotFoundError:
        raise BadInput(f"Pushing to {address} needs a token. {_LOG_IN}.") from None
    except errors.RevisionNotFoundError:
        raise BadInput(f"{address} names a revision that its repository lacks. Check it.") from None
    except errors.GatedRepoError:
        raise BadInput(f"{address} is gated: ask for access on its page. {_LOG_IN}.") from None
    except errors.RepositoryNotFoundError:
        raise BadInput(
            f"The Hub has no {address}, or it is private. Check the name. {_LOG_IN}, for a "
            "private one."
        ) from None
    except errors.LocalEntryNotFoundError:
        raise RunFailed(
            f"The Hub does not answer or is limiting requests, and {address} has not been "
            "downloaded before. Check the network, HF_ENDPOINT and HF_HUB_OFFLINE, or try later."
        ) from None
    except Exception as error:
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in (401, 403):
            raise BadInput(
                f"The Hub refuses your token for {address}. {_LOG_IN}, with a token that has "
                "access there."
            ) from None
        cause = " ".join(mask_text(str(error)).split()).rstrip(".") or type(error).__name__
        raise RunFailed(f"The Hub failed for {address}: {cause}. Try again.") from None
