"""All that relies on DVC's Python classes: what its config means. Its command line is too slow.

`tests/storage/test_dvc_settings.py` checks each assumption.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from zoo.errors import BadInput

# Importing DVC replaces the process's two streams with wrappers, which this undoes.
with redirect_stdout(sys.stdout), redirect_stderr(sys.stderr):
    from configobj import ConfigObjError
    from dvc.config import Config, ConfigError
    from dvc.fs import get_fs_config

Settings = tuple[str | None, dict[str, dict[str, Any]], str | None]
"""The cache folder, the options of each remote, and the default remote."""


def read_config(folder: Path) -> Settings:
    with _explained(folder):
        config = Config(os.fspath(folder))
        # This resolves a remote://NAME/PATH address.
        remotes = {name: get_fs_config(config, name=name) for name in config["remote"]}
    for options in remotes.values():
        options.pop("name", None)
    return config["cache"].get("dir"), remotes, config["core"].get("remote")


def read_shared_config(folder: Path, allowed: Collection[str]) -> Settings:
    """Only the file that is in git, and only the `allowed` options of its remotes."""
    with _explained(folder):
        config = Config(os.fspath(folder), validate=False).read("repo")
    remotes = {
        name: {key: value for key, value in options.items() if key in allowed}
        for name, options in config["remote"].items()
    }
    return None, remotes, config["core"].get("remote")


def s3_write_arguments(options: Mapping[str, Any]) -> dict[str, Any]:
    from dvc_objects.fs.errors import ConfigError as OptionError
    from dvc_s3 import S3FileSystem

    # DVC copies the others into this process's environment.
    own = {key: value for key, value in options.items() if not key.endswith("path")}
    try:
        return dict(S3FileSystem(**own).fs_args.get("s3_additional_kwargs", {}))
    except OptionError as error:
        raise BadInput(f"DVC refuses the options of {options['url']}: {error}.") from None


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (ConfigError, OSError) as error:
        # The parser's message quotes the line, which may hold a key.
        is_syntax = isinstance(error.__cause__, ConfigObjError)
        reason = "a line is malformed" if is_syntax else str(error)
        raise BadInput(
            f"Cannot read DVC's config for {folder.parent}: {reason}. `dvc config --list` shows it."
        ) from None
