"""A stand-in for one dataset on the Hugging Face Hub: commits, tags, LFS, and downloads with ranges."""

import base64
import hashlib
import json
import os
import re
import subprocess
import sys
from urllib.parse import unquote

from huggingface_hub import constants

from tests.support.server import Reply, StandIn

TOKEN = "hf_" + "t" * 34


def blob_id(data):
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def is_lfs(path):
    return path.endswith((".zst", ".parquet"))


class HubStandIn(StandIn):
    def __init__(self):
        super().__init__()
        self.exists, self.private, self.lfs, self.commits, self.refs = False, False, {}, {}, {}
        self.add_commit({})
        # Xet's storage, which keeps what it is sent without taking it apart.
        self.xorbs = []

    @property
    def files(self):
        return self.commits[self.refs["main"]]

    def add_commit(self, added):
        sha = hashlib.sha1(str(len(self.commits)).encode()).hexdigest()
        self.commits[sha] = (self.files if self.refs else {}) | added
        self.refs["main"] = sha
        return sha

    def environment(self, home):
        quiet = {"HF_HUB_DISABLE_XET": "1", "HF_UPDATE_DOWNLOAD_COUNTS": "0", "HF_HUB_DISABLE_TELEMETRY": "1"}
        return (
            os.environ
            | quiet
            | {
                "HF_ENDPOINT": self.url,
                "HF_HOME": str(home),
                "HF_TOKEN": TOKEN,
                "HF_HUB_DISABLE_UPDATE_CHECK": "1",
            }
        )

    def answer(self, call):
        if call.path.startswith("/lfs/"):
            self.lfs[call.path[5:]] = call.body
            return Reply()
        if call.path.startswith(("/v1/", "/v2/")):
            return self.on_xet(call)
        if "/xet-write-token/" in call.path:
            token = {"casUrl": self.url, "accessToken": "xet", "exp": 4_000_000_000}
            headers = {
                "X-Xet-Cas-Url": self.url,
                "X-Xet-Access-Token": "xet",
                "X-Xet-Token-Expiration": token["exp"],
            }
            return Reply(token, headers=headers)
        if (call.method == "POST" or self.private) and call.headers["Authorization"] != f"Bearer {TOKEN}":
            return Reply({"error": "Invalid credentials"}, 401, {"X-Error-Code": "RepoNotFound"})
        if call.path == "/api/repos/create":
            status, self.private = (
                (409, self.private) if self.exists else (200, call.json.get("visibility") == "private")
            )
            self.exists = True
            return Reply(
                {"url": f"{self.url}/datasets/{call.json['organization']}/{call.json['name']}"}, status
            )
        if call.path == "/api/validate-yaml":
            return Reply({})
        if call.path.endswith("/objects/batch"):
            upload = {
                file["oid"]: {"upload": {"href": f"{self.url}/lfs/{file['oid']}"}}
                for file in call.json["objects"]
            }
            return Reply(
                {
                    "objects": [
                        o | ({} if o["oid"] in self.lfs else {"actions": upload[o["oid"]]})
                        for o in call.json["objects"]
                    ]
                }
            )
        route = re.fullmatch(r"(?:/api)?/datasets/([^/]+/[^/]+)(?:/([\w-]+)/([^/]+)/?(.*))?", call.path)
        if not route or not hasattr(self, f"on_{route[2] or 'revision'}"):
            return Reply({}, 404, {"X-Error-Code": "EntryNotFound"})
        sha = self.refs.get(route[3] or "main", route[3])
        if sha not in self.commits:
            return Reply({}, 404, {"X-Error-Code": "RevisionNotFound"})
        return getattr(self, f"on_{route[2] or 'revision'}")(call, route[1], sha, unquote(route[4] or ""))

    def on_xet(self, call):
        if call.method == "POST" and call.path.startswith("/v1/xorbs/"):
            self.xorbs.append(call.body)
            return Reply({"was_inserted": True})
        return Reply({"result": 1}) if call.path == "/v1/shards" else Reply({}, 404)

    def on_revision(self, call, repo, sha, path):
        return Reply(
            {
                "id": repo,
                "sha": sha,
                "private": self.private,
                "siblings": [{"rfilename": n} for n in self.commits[sha]],
            }
        )

    def on_tree(self, call, repo, sha, path):
        entries, prefix = {}, f"{path}/" if path else ""
        for name, data in self.commits[sha].items():
            top, is_deeper, _ = name.removeprefix(prefix).partition("/")
            if name.startswith(prefix) and is_deeper and call.query.get("recursive", "").lower() != "true":
                entries[top] = {"type": "directory", "path": prefix + top, "oid": "0" * 40, "size": 0}
            elif name.startswith(prefix):
                lfs = {
                    "lfs": {"oid": hashlib.sha256(data).hexdigest(), "size": len(data), "pointerSize": 130}
                }
                entries[name] = {"type": "file", "path": name, "oid": blob_id(data), "size": len(data)} | (
                    lfs if is_lfs(name) else {}
                )
        return (
            Reply(list(entries.values()))
            if entries or not path
            else Reply({}, 404, {"X-Error-Code": "EntryNotFound"})
        )

    def on_resolve(self, call, repo, sha, path):
        data, headers = self.commits[sha].get(path), {"X-Repo-Commit": sha}
        if data is None:
            return Reply(b"", 404, headers | {"X-Error-Code": "EntryNotFound"})
        headers["ETag"] = f'"{hashlib.sha256(data).hexdigest() if is_lfs(path) else blob_id(data)}"'
        if wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", call.headers.get("Range", "")):
            start, end = int(wanted[1]), min(int(wanted[2] or len(data)), len(data) - 1)
            return Reply(
                data[start : end + 1], 206, headers | {"Content-Range": f"bytes {start}-{end}/{len(data)}"}
            )
        return Reply(data, headers=headers)

    def on_preupload(self, call, repo, sha, path):
        modes = {file["path"]: "lfs" if is_lfs(file["path"]) else "regular" for file in call.json["files"]}
        return Reply(
            {
                "files": [
                    {"path": name, "uploadMode": mode, "shouldIgnore": False} for name, mode in modes.items()
                ]
            }
        )

    def on_commit(self, call, repo, sha, path):
        header, *lines = (json.loads(line)["value"] for line in call.body.splitlines())
        if header.get("parentCommit") != sha:
            return Reply({"error": "A commit has happened since"}, 412)
        new = self.add_commit(
            {v["path"]: self.lfs[v["oid"]] if "oid" in v else base64.b64decode(v["content"]) for v in lines}
        )
        return Reply({"commitOid": new, "commitUrl": f"{self.url}/datasets/{repo}/commit/{new}"})

    def on_tag(self, call, repo, sha, path):
        return Reply({}, 200 if self.refs.setdefault(call.json["tag"], sha) == sha else 409)


def run_python(code, env):
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def point_hub_client_at(url, monkeypatch):
    """Downloads go by a template that the client fills in on import, and ignore a later ENDPOINT."""
    monkeypatch.setenv("HF_ENDPOINT", url)
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}"
    )
