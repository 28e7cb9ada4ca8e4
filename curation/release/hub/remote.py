"""A dataset repository on the Hub, or a folder that stands for one."""

import re
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol, TypeVar

import httpx2
from huggingface_hub import CommitOperationAdd, HfApi, RepoFile, errors, get_token, hf_hub_url
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers, disable_progress_bars  # type: ignore[attr-defined]

from curation.core.errors import ServiceError, UsageError
from curation.core.files import atomic_writer, sha256_file
from curation.core.http import TransientError, retry_after, retrying
from curation.repos.git import blob_id

Result = TypeVar("Result")

_DATASET = "dataset"
_ATTEMPTS = 5
# A small file is known by its git blob id, and a large one by its SHA-256.
_BLOB_ID_LENGTH = 40


@dataclass(frozen=True)
class RemoteState:
    """A repository at one commit: each file's SHA-256 or git blob id."""

    commit: str
    files: Mapping[str, str] = field(default_factory=dict)
    is_private: bool = True
    sizes: Mapping[str, int] = field(default_factory=dict)

    def holds(self, name: str, path: Path) -> bool:
        """Whether the repository's file of this name has the same bytes as the local one."""
        known = self.files.get(name, "")
        if len(known) == _BLOB_ID_LENGTH:
            return known == blob_id(path.read_bytes())
        return known == sha256_file(path)


class Remote(Protocol):
    """What publishing needs of a dataset repository."""

    def state(self, revision: str | None = None) -> RemoteState:
        """Its files at a revision, or on the main branch."""

    def read(self, state: RemoteState, name: str) -> bytes:
        """One small file's content."""

    def commit(self, parent: RemoteState, files: Mapping[str, Path], message: str) -> str:
        """Add local files, by their path in the dataset, unless it has moved on from `parent`. Returns the commit."""

    def tagged(self, tag: str) -> RemoteState | None:
        """Its files at a tag, if it has that tag."""

    def tag(self, tag: str, commit: str) -> None:
        """Name a commit."""


def with_retries(attempt: Callable[[], Result], repo_id: str) -> Result:
    """Retry after a transient fault. Each attempt must look at the Hub afresh, since a failed commit may have landed."""

    def translated() -> Result:
        with _as_our_errors(repo_id):
            return attempt()

    return retrying(translated, "The Hub", _ATTEMPTS)


@contextmanager
def _as_our_errors(repo_id: str) -> Iterator[None]:
    """Turn whatever the Hub's client raises into a TransientError, or an error for the user."""
    try:
        yield
    except errors.HFValidationError as error:
        raise UsageError(f"{repo_id!r} is not a dataset id of the form owner/name") from error
    except ConnectionError as error:
        # Xet raises this for any failure, and gives the status only in words.
        if status := re.search(r"HTTP status \w+ error \((\d{3}) ", str(error)):
            raise _refusal(httpx2.Response(int(status[1])), repo_id) from error
        raise TransientError("no connection to its storage") from error
    except (
        httpx2.HTTPError,
        errors.LocalEntryNotFoundError,
        errors.OfflineModeIsEnabled,
        RuntimeError,
        ValueError,
    ) as error:
        # The client wraps what goes wrong in an upload or a download.
        cause = error if isinstance(error, httpx2.HTTPError) else error.__cause__ or error
        response = getattr(cause, "response", None)
        if response is None and not isinstance(cause, httpx2.HTTPError | OSError):
            raise ServiceError(f"the Hub's client failed: {str(error).splitlines()[0]}") from error
        if response is None:
            raise TransientError(f"no connection: {type(cause).__name__}") from error
        raise _refusal(response, repo_id) from error


def _refusal(response: httpx2.Response, repo_id: str) -> Exception:
    status = response.status_code
    if status == httpx2.codes.PRECONDITION_FAILED:
        return TransientError("someone else committed first", wait=0)
    if status == httpx2.codes.TOO_MANY_REQUESTS or status >= httpx2.codes.INTERNAL_SERVER_ERROR:
        # The header ends in t=<seconds until the limit is reset>.
        _, _, reset = response.headers.get("ratelimit", "").rpartition("t=")
        return TransientError(f"HTTP {status}", retry_after(response.headers.get("retry-after") or reset))
    message = (
        response.headers.get("x-error-message")
        or response.headers.get("x-error-code")
        or response.reason_phrase
    )
    fix = "Check the id and the revision, and that HF_TOKEN may use this dataset; publishing needs write access."
    if status == httpx2.codes.BAD_REQUEST:
        fix = "The Hub refuses what was sent. If it names the card's metadata, mend [publish] in the recipe."
    return ServiceError(f"the Hub answered {status} for {repo_id}: {message}", fix=fix)


class Hub:
    """A dataset on the Hub. Call its methods through `with_retries`."""

    def __init__(self, repo_id: str, token: str | None = None):
        self.repo_id = repo_id
        self._api = HfApi(token=token)
        if not sys.stderr.isatty():
            # Xet draws its bars into a log too.
            disable_progress_bars()

    def create(self, *, private: bool) -> None:
        if not get_token():
            raise UsageError(
                "publishing needs a token", fix="Set HF_TOKEN, or run `hf auth login`; --stage needs none."
            )
        self._api.create_repo(self.repo_id, repo_type=_DATASET, private=private, exist_ok=True)

    def state(self, revision: str | None = None) -> RemoteState:
        info = self._api.dataset_info(self.repo_id, revision=revision or "main")
        tree = self._api.list_repo_tree(self.repo_id, repo_type=_DATASET, revision=info.sha, recursive=True)
        files = [entry for entry in tree if isinstance(entry, RepoFile)]
        digests = {file.path: file.lfs.sha256 if file.lfs else file.blob_id for file in files}
        sizes = {file.path: file.size for file in files}
        return RemoteState(commit=info.sha or "", files=digests, is_private=bool(info.private), sizes=sizes)

    def read(self, state: RemoteState, name: str) -> bytes:
        with TemporaryDirectory() as scratch:
            return self.fetch(state, name, Path(scratch)).read_bytes()

    def fetch(self, state: RemoteState, name: str, folder: Path) -> Path:
        return Path(
            self._api.hf_hub_download(
                self.repo_id, name, repo_type=_DATASET, revision=state.commit, local_dir=folder
            )
        )

    def fetch_resuming(self, state: RemoteState, name: str, folder: Path) -> Path:
        """Fetch a file from where an earlier process stopped, which `hf_hub_download` cannot do."""
        path = folder / name
        if path.exists() and state.holds(name, path):
            return path
        path.parent.mkdir(parents=True, exist_ok=True)
        # Named by the file's digest, so that a part of another revision is never continued.
        part = folder / f"{state.files.get(name)}.part"
        url = hf_hub_url(self.repo_id, name, repo_type=_DATASET, revision=state.commit)
        headers = build_hf_headers(token=self._api.token)
        with part.open("ab") as stream:
            http_get(
                url, stream, resume_size=stream.tell(), headers=headers, expected_size=state.sizes.get(name)
            )
        part.replace(path)
        return path

    def commit(self, parent: RemoteState, files: Mapping[str, Path], message: str) -> str:
        operations = [CommitOperationAdd(name, str(path)) for name, path in files.items()]
        return self._api.create_commit(
            self.repo_id, operations, commit_message=message, repo_type=_DATASET, parent_commit=parent.commit
        ).oid

    def tagged(self, tag: str) -> RemoteState | None:
        try:
            return self.state(tag)
        except errors.RevisionNotFoundError:
            return None

    def tag(self, tag: str, commit: str) -> None:
        self._api.create_tag(self.repo_id, tag=tag, revision=commit, repo_type=_DATASET, exist_ok=True)


class StagingFolder:
    """A folder that stands for a dataset. It has no commits and no tags."""

    def __init__(self, folder: Path):
        self._folder = folder

    def state(self, revision: str | None = None) -> RemoteState:
        found = (path for path in self._folder.rglob("[!.]*") if path.is_file())
        return RemoteState(
            "", {path.relative_to(self._folder).as_posix(): sha256_file(path) for path in found}
        )

    def read(self, state: RemoteState, name: str) -> bytes:
        return (self._folder / name).read_bytes()

    def commit(self, parent: RemoteState, files: Mapping[str, Path], message: str) -> str:
        for name, path in files.items():
            with atomic_writer(self._folder / name) as stream, path.open("rb") as source:
                shutil.copyfileobj(source, stream)
        return ""

    def tagged(self, tag: str) -> RemoteState | None:
        return None

    def tag(self, tag: str, commit: str) -> None:
        return None
