"""An S3 remote through boto3, which answers in seconds where DVC would retry for minutes."""

from __future__ import annotations

import json
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from zoo.errors import BadInput, RunFailed
from zoo.spec.masking import mask_text
from zoo.storage.remotes import Remote

_OPTION_VARIABLES = {
    "endpointurl": "MLFLOW_S3_ENDPOINT_URL",
    "region": "AWS_DEFAULT_REGION",
    "profile": "AWS_PROFILE",
    "credentialpath": "AWS_SHARED_CREDENTIALS_FILE",
    "configpath": "AWS_CONFIG_FILE",
    "access_key_id": "AWS_ACCESS_KEY_ID",
    "secret_access_key": "AWS_SECRET_ACCESS_KEY",
    "session_token": "AWS_SESSION_TOKEN",
}
_UPLOAD_ARGUMENTS, _IGNORE_TLS = "MLFLOW_S3_UPLOAD_EXTRA_ARGS", "MLFLOW_S3_IGNORE_TLS"
MLFLOW_VARIABLES = (*_OPTION_VARIABLES.values(), _UPLOAD_ARGUMENTS, _IGNORE_TLS, "AWS_CA_BUNDLE")

_WAIT_SECONDS = 4
_ATTEMPTS = 2
_KEYS = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the AWS profile."
_SESSION_OPTIONS = {
    "access_key_id": "aws_access_key_id",
    "secret_access_key": "aws_secret_access_key",
    "session_token": "aws_session_token",
    "region": "region_name",
    "profile": "profile_name",
}
_FILE_OPTIONS = {"credentialpath": "credentials_file", "configpath": "config_file"}


def check_readable(remote: Remote) -> None:
    with _bucket(remote) as (client, bucket, prefix):
        client.list_objects_v2(Bucket=bucket, Prefix=prefix, MaxKeys=1)


def check_writable(remote: Remote, *, create: bool = False) -> None:
    with _bucket(remote) as (client, bucket, prefix):
        try:
            client.list_objects_v2(Bucket=bucket, Prefix=prefix, MaxKeys=1)
        except client.exceptions.NoSuchBucket:
            if not create:
                raise
            region = client.meta.region_name
            is_default = region in (None, "us-east-1", "aws-global")
            place = (
                {} if is_default else {"CreateBucketConfiguration": {"LocationConstraint": region}}
            )
            client.create_bucket(Bucket=bucket, **place)
    with _bucket(remote, patient=True) as (client, bucket, prefix):
        probe = {"Bucket": bucket, "Key": f"{prefix}zoo-access-check-{secrets.token_hex(8)}"}
        writing = _write_arguments(remote.options)
        client.put_object(**probe, **writing, Body=b"")
        client.get_object(**probe, **{k: v for k, v in writing.items() if "Customer" in k})
        client.delete_object(**probe)


def overwrite(remote: Remote, objects: Mapping[str, bytes]) -> None:
    """DVC never sends an object that the remote has, so it cannot mend one."""
    with _bucket(remote, patient=True) as (client, bucket, prefix):
        writing = _write_arguments(remote.options)
        for key, content in objects.items():
            client.put_object(Bucket=bucket, Key=prefix + key, Body=content, **writing)


def upload(remote: Remote, key: str, path: Path) -> None:
    from boto3.exceptions import S3UploadFailedError

    with _bucket(remote, patient=True) as (client, bucket, prefix):
        try:
            client.upload_file(str(path), bucket, prefix + key)
        except S3UploadFailedError as error:
            raise error.__context__ or error from None


def download(remote: Remote, key: str, path: Path) -> bool:
    """False where the remote has no such object."""
    with _bucket(remote, patient=True) as (client, bucket, prefix):
        listed = client.list_objects_v2(Bucket=bucket, Prefix=prefix + key, MaxKeys=1)
        if listed.get("Contents"):
            client.download_file(bucket, prefix + key, str(path))
        return bool(listed.get("Contents"))


def mlflow_settings(options: Mapping[str, Any]) -> dict[str, str]:
    """The variables that take MLflow's own S3 client to a remote with these options."""
    settings = {name: str(options[k]) for k, name in _OPTION_VARIABLES.items() if k in options}
    # MLflow would not send a key of the customer's when it reads the file again.
    if writing := {k: v for k, v in _write_arguments(options).items() if "Customer" not in k}:
        settings[_UPLOAD_ARGUMENTS] = json.dumps(writing)
    if (verify := options.get("ssl_verify", True)) is not True:
        settings |= {"AWS_CA_BUNDLE": verify} if verify else {_IGNORE_TLS: "true"}
    return settings


def _write_arguments(options: Mapping[str, Any]) -> dict[str, Any]:
    """The encryption and the permissions that DVC gives each object."""
    if not any(key.startswith(("sse", "acl", "grant_")) for key in options):
        return {}
    from zoo.storage import dvc_compat

    return dvc_compat.s3_write_arguments(options)


@contextmanager
def _bucket(remote: Remote, *, patient: bool = False) -> Iterator[tuple[Any, str, str]]:
    from botocore import exceptions

    bucket, _, prefix = remote.url.removeprefix("s3://").partition("/")
    try:
        yield _client(remote.options, patient), bucket, f"{prefix.strip('/')}/".lstrip("/")
    except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
        raise BadInput(f"There are no AWS credentials for {remote}. {_KEYS}") from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
        raise RunFailed(
            f"Cannot reach {remote}: {type(error).__name__}. Check the endpoint and the network."
        ) from None
    except exceptions.ClientError as error:
        code = error.response.get("Error", {}).get("Code")
        if code == "NoSuchBucket":
            raise BadInput(
                f"There is no bucket for {remote}. Check its name; `zoo remote --create` makes one."
            ) from None
        if error.response.get("ResponseMetadata", {}).get("HTTPStatusCode") in (400, 401, 403):
            raise BadInput(f"Access to {remote} was refused ({code}). {_KEYS}") from None
        raise RunFailed(f"Cannot use {remote}: it answered {code}. Check the server.") from None
    except (exceptions.BotoCoreError, ValueError) as error:
        reason = " ".join(mask_text(str(error)).split())[:200].rstrip(".")
        raise BadInput(f"Cannot use {remote}: {reason}. Check its settings.") from None


def _client(options: Mapping[str, Any], patient: bool) -> Any:
    import boto3
    import botocore.session
    from botocore.config import Config

    core = botocore.session.Session()
    for option, variable in _FILE_OPTIONS.items():
        if option in options and _OPTION_VARIABLES[option] not in os.environ:  # as in DVC
            core.set_config_variable(variable, options[option])
    settings = {name: options[key] for key, name in _SESSION_OPTIONS.items() if key in options}
    config = Config(
        connect_timeout=options.get("connect_timeout", _WAIT_SECONDS),
        read_timeout=options.get("read_timeout", 60 if patient else _WAIT_SECONDS),
        retries={"total_max_attempts": _ATTEMPTS},
    )
    if options.get("allow_anonymous_login"):
        config = config.merge(Config(signature_version=botocore.UNSIGNED))
    verify = options.get("ssl_verify", True)
    return boto3.Session(botocore_session=core, **settings).client(
        "s3",
        endpoint_url=options.get("endpointurl"),
        use_ssl=options.get("use_ssl", True),
        verify=None if verify is True else verify,
        config=config,
    )
