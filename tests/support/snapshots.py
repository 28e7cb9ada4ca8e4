"""Requests over files given as a dict, with no repository."""

from curation.corpus.profile import profile_named
from curation.corpus.snapshot import Document, Snapshot
from curation.retrieval.protocol import Request, Shard
from curation.samples.query import Query
from curation.samples.sample import SnapshotRef
from curation.samples.task import tasks


def snapshot_of(files, profile="published", commit="a" * 40):
    rules = profile_named(profile)
    documents = {
        path: Document.of(path, rules.chunk(text, rules.dialect(path)), text) for path, text in files.items()
    }
    return Snapshot(SnapshotRef("acme/shop", commit), documents)


def request_for(files, fields, task="trace2code", **more):
    snapshot = snapshot_of(files)
    fields = {tasks()[task].prose_fields[0]: fields} if isinstance(fields, str) else fields
    return Request(Query(tasks()[task], fields), snapshot, Shard([snapshot], ascii_only=True), **more)
