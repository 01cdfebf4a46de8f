"""A Hub on loopback, with the routes, headers and errors that huggingface_hub 2.8 relies on.

They are those of `HfApi.whoami`, `create_repo`, `model_info`, `list_repo_tree` and
`create_commit`, of `lfs.py`, `file_download.py` and `hf_raise_for_status`. It has no Xet storage.
"""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from huggingface_hub import constants

TOKEN, USER = "hf_stand_in_token", "ada"
REPO = r"(?P<name>[^/]+/[^/]+)"


@dataclass
class Repository:
    private: bool = False
    commits: dict = field(default_factory=dict)
    messages: list = field(default_factory=list)

    @property
    def files(self):
        return self.commits[self.head]

    @property
    def head(self):
        return next(reversed(self.commits))

    def commit(self, files, message):
        self.messages.append(message)
        sha = hashlib.sha1(repr((self.messages, files)).encode()).hexdigest()
        self.commits[sha] = files
        return sha


class Refusal(Exception):
    """Its arguments are a status and the Hub's error code."""


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.large_files, self.is_down = {}, {}, False
        self.down_status = 503

    def add(self, name, files, private=False):
        """Commit `files` as the whole of a repository, and return the commit."""
        return self.repositories.setdefault(name, Repository(private)).commit(dict(files), "Add")


class Handler(BaseHTTPRequestHandler):
    def whoami(self):
        self.require_token()
        return {"name": USER, "type": "user"}

    def create(self):
        asked = json.loads(self.body)
        name = f"{asked['organization']}/{asked['name']}"
        self.require_token(name)
        answer = {"url": f"{self.server.url}/{name}"}
        if name in self.server.repositories:
            self.status = 409
        else:
            self.server.add(name, {".gitattributes": b"\n"}, asked.get("visibility") == "private")
        return answer

    def validate(self):
        return {"errors": [], "warnings": []}

    def info(self, name, revision):
        repository, sha = self.find(name, revision)
        files = [{"rfilename": k, "size": len(v)} for k, v in repository.commits[sha].items()]
        return {"id": name, "sha": sha, "private": repository.private, "siblings": files}

    def tree(self, name, revision):
        repository, sha = self.find(name, revision)
        return [
            {"type": "file", "path": path, "size": len(content), "oid": blob_id(content)}
            for path, content in repository.commits[sha].items()
        ]

    def resolve(self, name, revision, path):
        repository, sha = self.find(name, revision)
        if path not in repository.commits[sha]:
            raise Refusal(404, "EntryNotFound")
        content = repository.commits[sha][path]
        self.extra = {"X-Repo-Commit": sha, "ETag": f'"{blob_id(content)}"'}
        return content

    def preupload(self, name):
        self.require_token(name)
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {p: "lfs" if p.endswith((".safetensors", ".mp4")) else "regular" for p in paths}
        return {
            "files": [{"path": p, "uploadMode": modes[p], "shouldIgnore": False} for p in paths]
        }

    def batch(self, name):
        self.require_token(name)
        objects = json.loads(self.body)["objects"]
        for each in objects:
            each["actions"] = {"upload": {"href": f"{self.server.url}/large/{each['oid']}"}}
        return {"transfer": "basic", "objects": objects}

    def store(self, oid):
        if hashlib.sha256(self.body).hexdigest() != oid:
            raise Refusal(400, "BadDigest")
        self.server.large_files[oid] = self.body
        return b""

    def commit(self, name):
        self.require_token(name)
        repository, _ = self.find(name, None)
        header, *lines = map(json.loads, self.body.splitlines())
        files = dict(repository.files)
        for kind, value in ((line["key"], line["value"]) for line in lines):
            if kind == "deletedFile":
                del files[value["path"]]
            elif kind == "lfsFile":
                files[value["path"]] = self.server.large_files[value["oid"]]
            else:
                files[value["path"]] = base64.b64decode(value["content"])
        sha = repository.commit(files, header["value"]["summary"])
        return {"commitUrl": f"{self.server.url}/{name}/commit/{sha}", "commitOid": sha}

    def has_token(self):
        return self.headers.get("Authorization") == f"Bearer {TOKEN}"

    def require_token(self, name=USER):
        if not self.has_token():
            raise Refusal(401, "")
        if name.partition("/")[0] not in (USER, "team"):
            raise Refusal(403, "")

    def find(self, name, revision):
        repository = self.server.repositories.get(name)
        if repository is None or (repository.private and not self.has_token()):
            raise Refusal(404 if self.has_token() else 401, "RepoNotFound")
        sha = repository.head if revision in (None, "main") else revision
        if sha not in repository.commits:
            raise Refusal(404, "RevisionNotFound")
        return repository, sha

    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.status, self.extra = 200, {}
        request = f"{self.command} {unquote(urlsplit(self.path).path)}"
        try:
            found = [(m, act) for route, act in ROUTES if (m := re.fullmatch(route, request))]
            if self.server.is_down or not found:
                raise Refusal(self.server.down_status if self.server.is_down else 404, "")
            content = found[0][1](self, **found[0][0].groupdict())
        except Refusal as refusal:
            self.status, code = refusal.args
            content, self.extra = {"error": code}, {"X-Error-Code": code}
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(self.status)
        for name, value in {**self.extra, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content * (self.command != "HEAD"))

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


ROUTES = [
    ("GET /api/whoami-v2", Handler.whoami),
    ("POST /api/repos/create", Handler.create),
    ("POST /api/validate-yaml", Handler.validate),
    (f"GET /api/models/{REPO}(?:/revision/(?P<revision>.+))?", Handler.info),
    (f"GET /api/models/{REPO}/tree/(?P<revision>[^/]+)", Handler.tree),
    (f"(?:GET|HEAD) /{REPO}/resolve/(?P<revision>[^/]+)/(?P<path>.+)", Handler.resolve),
    (f"POST /api/models/{REPO}/preupload/main", Handler.preupload),
    (rf"POST /{REPO}\.git/info/lfs/objects/batch", Handler.batch),
    (r"PUT /large/(?P<oid>\w+)", Handler.store),
    (f"POST /api/models/{REPO}/commit/main", Handler.commit),
]


def blob_id(content):
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


@contextmanager
def stand_in_hub(monkeypatch, folder):
    """Point this process's client at a new Hub, logged in. Child processes stay offline."""
    with Hub() as hub, monkeypatch.context() as patch:
        settings = {
            "ENDPOINT": hub.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": hub.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(folder / "hub-cache"),
            "HF_TOKEN_PATH": str(folder / "no-token"),
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": False,
            "HF_HUB_DISABLE_TELEMETRY": True,
            "HF_HUB_DISABLE_XET": True,
            "HF_HUB_OFFLINE": False,
        }
        for name, value in settings.items():
            patch.setattr(constants, name, value)
        for name in ("HF_OIDC_RESOURCE", "HUGGING_FACE_HUB_TOKEN"):
            patch.delenv(name, raising=False)
        patch.setenv("HF_TOKEN", TOKEN)
        patch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=hub.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
