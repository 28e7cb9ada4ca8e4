"""A version as the four tables of a retrieval task of MTEB."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from string import Template
from urllib.parse import quote

from msgspec import Struct

from curation.core.parquet import write_parquet
from curation.core.resources import resource
from curation.corpus.corpus import Corpus
from curation.corpus.snapshot import Snapshot
from curation.samples.sample import Sample, by_snapshot
from curation.scoring.rules import Rules

# MTEB reads its judgements from `default` before it looks for `qrels`.
CONFIGS = ("corpus", "queries", "default", "top_ranked")
_BLOB_CHARS = 16


class _Document(Struct):
    id: str
    title: str
    text: str


class _Query(Struct):
    id: str
    text: str


class _Judgement(Struct, rename="kebab"):
    query_id: str
    corpus_id: str
    score: int


class _Candidates(Struct, rename="kebab"):
    query_id: str
    corpus_ids: list[str]


def write_mteb(samples: Sequence[Sample], corpus: Corpus, rules: Rules, files: Mapping[str, Path]) -> None:
    """`files` are by config. MTEB counts any judged file as a hit, so only gold is judged.

    A query's `top_ranked` is all that may be ranked for it, which keeps it to its snapshot and to the protocol.
    """
    asked = by_snapshot([sample for sample in samples if sample.gold_files])
    judgements: list[_Judgement] = []
    candidates: list[_Candidates] = []

    def documents() -> Iterator[_Document]:
        written: dict[str, str] = {}
        for snapshot in corpus.snapshots(asked):
            for sample in asked[snapshot.ref]:
                ids = []
                for path in _rankable(sample, snapshot, rules):
                    key = _id_of(snapshot, path)
                    if key not in written:
                        yield _Document(key, path, snapshot.files[path].text)
                    # One string for all the queries that have the file.
                    ids.append(written.setdefault(key, key))
                candidates.append(_Candidates(sample.id, ids))
                judgements.extend(
                    _Judgement(sample.id, _id_of(snapshot, path), 1) for path in sample.gold_files
                )

    write_parquet(files["corpus"], _Document, documents())
    queries = (_Query(sample.id, sample.query.plain) for group in asked.values() for sample in group)
    write_parquet(files["queries"], _Query, queries)
    write_parquet(files["default"], _Judgement, judgements)
    write_parquet(files["top_ranked"], _Candidates, candidates)


def task_source(*, name: str, place: str, revision: str, split: str) -> str:
    """Python that defines the task. `place` is an expression."""
    template = Template(resource("release", "mteb_task.py.txt").read_text(encoding="utf-8"))
    return template.substitute(name=repr(name), place=place, revision=repr(revision), split=repr(split))


def _rankable(sample: Sample, snapshot: Snapshot, rules: Rules) -> list[str]:
    passed_over = rules.passed_over(sample)
    return [path for path in filter(rules.eligibility(sample), snapshot.files) if path not in passed_over]


def _id_of(snapshot: Snapshot, path: str) -> str:
    """The same for the same path and content. Gold that the corpus lacks gets one that no document has."""
    document = snapshot.files.get(path)
    return f"{quote(path)}@{document.blob[:_BLOB_CHARS] if document else 'absent'}"
