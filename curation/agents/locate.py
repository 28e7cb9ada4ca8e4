"""Stage one on any working tree or commit: which files, and which lines of them."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from curation.agents.packing import best_chunks
from curation.core.errors import DataError
from curation.core.executor import Workers
from curation.corpus.chunking import Chunker
from curation.corpus.from_git import GitCorpus
from curation.corpus.profile import profile_named
from curation.corpus.snapshot import Chunk, Snapshot
from curation.corpus.store import FileStore
from curation.languages.file_kinds import Role
from curation.languages.roles import Roles
from curation.repos.finder import RepoFinder
from curation.repos.git import Repository, TreeEntry, blob_id, decode_path, git
from curation.repos.history import History, histories
from curation.repos.naming import local_name
from curation.repos.survey import layout_of
from curation.retrieval.mentions import FileFinder
from curation.retrieval.protocol import Request, Retriever, Shard
from curation.samples.query import Query
from curation.samples.sample import SnapshotRef

if TYPE_CHECKING:
    from curation.core.api_client import Chat

_SPANS_PER_FILE = 3
_HERE = "local/tree"


@dataclass(frozen=True)
class Hit:
    path: str
    spans: Sequence[Chunk]


def read_place(folder: Path, commit: str | None, depth: int, workers: Workers) -> tuple[Snapshot, History]:
    """The files of a commit, or of the working tree with its uncommitted edits, and the history before them."""
    if not folder.is_dir():
        raise DataError("there is no such folder", path=folder)
    try:
        repository = Repository.open(folder)
    except DataError:
        if commit:
            raise
        paths = [os.path.relpath(path, folder) for path in folder.rglob("*")]
        return _read_files(folder, paths, workers), ()
    tip = repository.resolve(commit or "HEAD")
    history = histories(repository, [tip], depth)[tip] if tip and depth else ()
    is_bare = repository.git_dir == folder.absolute()
    if not commit and not is_bare:
        return _working_tree(folder, workers), history
    if tip is None:
        raise DataError(f"there is no commit {commit or 'HEAD'}", path=folder)
    finder = RepoFinder.configured().with_sources({_HERE: str(repository.git_dir)})
    corpus = GitCorpus(finder, profile_named("syntax"))
    corpus.prepare([SnapshotRef(_HERE, tip)], workers)
    return corpus.snapshot(SnapshotRef(_HERE, tip)), history


def _working_tree(folder: Path, workers: Workers) -> Snapshot:
    """The files in a folder that git tracks or does not ignore."""
    top = decode_path(git("-C", folder, "rev-parse", "--show-toplevel")).removesuffix("\n")
    options = ("-z", "--full-name", "--cached", "--others", "--exclude-standard")
    listed = decode_path(git("-C", folder, "-c", "core.fsmonitor=false", "ls-files", *options))
    return _read_files(Path(top), list(filter(None, listed.split("\0"))), workers)


def _read_files(top: Path, paths: Sequence[str], workers: Workers) -> Snapshot:
    profile = profile_named("syntax")
    blobs = {}
    listing = []
    for entry in profile.select([TreeEntry(path, "", "") for path in sorted(set(paths))]):
        # Listed files may be deleted, or be links to anywhere.
        with suppress(OSError):
            file = top / entry.path
            if file.is_file() and not file.is_symlink() and 0 < file.stat().st_size <= profile.max_file_bytes:
                data = file.read_bytes()
                blob = blob_id(data)
                blobs[blob] = data
                listing.append((entry.path, blob))
    chunker = Chunker(profile, FileStore())
    [files] = chunker.files([listing], lambda wanted: ((blob, blobs[blob]) for blob in wanted), workers)
    return Snapshot(SnapshotRef(_HERE, ""), files)


def roles_at(folder: Path, commit: str | None, finder: RepoFinder) -> Roles:
    """Returns the roles that mining would give the folder's files, as far as one commit shows them."""
    try:
        repository = Repository.open(folder)
    except DataError:
        return finder.settings(_HERE).roles
    roles = finder.settings(local_name(repository, finder)).roles
    tip = repository.resolve(commit or "HEAD")
    return replace(roles, layout=layout_of(repository, tip)) if tip else roles


def locate(
    query: Query, snapshot: Snapshot, history: History, roles: Roles, retriever: Retriever, count: int
) -> list[Hit]:
    files = FileFinder(snapshot.files)
    # Whatever its role, a file that the query names may be the one that is meant. A trace names its tests anyway.
    named = set(files.mentioned_in(query.prose)) - set(
        roles.having([Role.TEST], files.in_frames(query.prose, roles))
    )
    roles = replace(roles, exceptions=dict.fromkeys(named, query.task.gold_roles[0]))
    ranking = retriever.rank(Request(query, snapshot, Shard([snapshot]), history=history, roles=roles))
    top = [path for path in ranking.files if path in snapshot.files][:count]
    return [Hit(path, best_chunks(path, snapshot.files[path], query.prose)[:_SPANS_PER_FILE]) for path in top]


def rerank_by_chat(text: str, hits: Sequence[Hit], chat: "Chat") -> list[Hit]:
    """The model can only reorder the shortlist: whatever else it says is ignored."""
    listing = "\n\n".join(f"[{n}] {hit.path}\n{hit.spans[0].text[:800]}" for n, hit in enumerate(hits, 1))
    reply, _ = chat.ask(
        f"{text}\n\nFiles:\n\n{listing}\n\nWhich must change? Answer with their numbers only, likeliest first."
    )
    positions = [int(number) - 1 for number in re.findall(r"\b\d{1,4}\b", reply)]
    named = [position for position in positions if 0 <= position < len(hits)]
    return [hits[position] for position in dict.fromkeys([*named, *range(len(hits))])]
