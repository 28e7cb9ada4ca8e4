"""The work that no implementation of a release can avoid: git, hashing and zstd."""

import hashlib
import io
import os
import time
from collections import defaultdict

from curation.core.executor import cpu_count
from curation.release.archive import archive_writer, read_archive
from curation.repos.finder import RepoFinder


def cpu_seconds():
    """Of this process, its threads and its children."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def git_seconds(samples):
    """To list every snapshot, and read each distinct file once."""
    start = cpu_seconds()
    commits_of = defaultdict(set)
    for sample in samples:
        commits_of[sample.repo].add(sample.base_commit)
    for repo, commits in commits_of.items():
        repository = RepoFinder.configured().get(repo, sorted(commits))
        blobs = {entry.blob for commit in commits for entry in repository.tree(commit)}
        for _ in repository.read_blobs(repository.sizes(sorted(blobs))):
            pass
    return cpu_seconds() - start


def bound_seconds(samples, bundle):
    """Spread over all cores."""
    seconds = {"git": git_seconds(samples)}
    start = cpu_seconds()
    with bundle.open("rb") as stream:
        members = [(str(name), b"".join(blocks)) for name, blocks in read_archive(stream, bundle)]
    with archive_writer(io.BytesIO()) as add:
        for name, content in members:
            add(name, len(content), [content])
    seconds["zstd both ways"] = cpu_seconds() - start
    start = cpu_seconds()
    for _, content in members:
        hashlib.sha256(content).digest()
    # Once to list the members, and once to verify them.
    seconds["SHA-256"] = 2 * (cpu_seconds() - start)
    return sum(seconds.values()) / cpu_count()
