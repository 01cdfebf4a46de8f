"""`zoo remote`: one bucket for DVC's objects and MLflow's artifacts."""

from __future__ import annotations

import re
from dataclasses import KW_ONLY, dataclass

import msgspec

from zoo.errors import BadInput
from zoo.registry.index import Index
from zoo.registry.publishing import require_registry
from zoo.spec.masking import mask_text
from zoo.spec.options.declaration import Options, option, required
from zoo.spec.options.keywords import takes
from zoo.spec.workspace import Workspace
from zoo.storage import s3
from zoo.storage.remotes import ARTIFACTS, TEAM, DvcConfig, Remote, set_remotes, without_address


@dataclass(frozen=True)
class RemoteOptions(Options):
    """The bucket"""

    url: str = required("s3://BUCKET or s3://BUCKET/PREFIX", words="positional")
    _: KW_ONLY
    endpoint_url: str | None = option(None, "address of a server other than AWS's", metavar="URL")
    region: str | None = option(None, "the bucket's region (default: from the AWS config)")
    create: bool = option(False, "make the bucket if it does not exist")


class TeamStorage(msgspec.Struct, frozen=True):
    dvc: str
    mlflow: str
    endpoint_url: str | None


@takes(RemoteOptions)
def remote(options: RemoteOptions, workspace: Workspace) -> TeamStorage:
    """Check access to an S3 bucket, then make it the storage of DVC and of MLflow's artifacts.

    Credentials come from the AWS chain, and are never stored.

    Example:
        >>> zoo.remote("s3://my-lab/agents", region="eu-west-1").dvc
    """
    require_registry(workspace)
    url, endpoint_url, region = options.url.rstrip("/"), options.endpoint_url, options.region
    if not re.fullmatch(r"s3://[a-z0-9][a-z0-9.-]{1,62}(/\w[\w.-]*)*", url, re.ASCII):
        raise BadInput(
            f"{mask_text(url)!r} is no bucket address. One looks like s3://bucket or "
            "s3://bucket/prefix. For other storage, use `dvc remote add`."
        )
    if endpoint_url and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./-]*)?", endpoint_url):
        raise BadInput(
            "--endpoint-url takes an address such as http://127.0.0.1:8333. It goes into git, so "
            "credentials belong in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    if region and not re.fullmatch(r"[\w-]+", region):
        raise BadInput(f"--region takes a name such as eu-west-1, and not {region!r}.")
    shared = {k: v for k, v in {"endpointurl": endpoint_url, "region": region}.items() if v}
    login = without_address(DvcConfig.of(workspace.root).remotes.get(TEAM))
    s3.check_writable(Remote(TEAM, {"url": url, **shared, **login}), create=options.create)
    objects = Remote(TEAM, {"url": f"{url}/dvc", **shared, "verify": "true"})
    artifacts = Remote(ARTIFACTS, {"url": f"{url}/mlflow", **shared})
    with Index(workspace).locked():
        set_remotes(workspace.root, objects, artifacts)
    return TeamStorage(objects.url, artifacts.url, endpoint_url)
