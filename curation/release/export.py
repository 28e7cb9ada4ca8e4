"""A version in other tools' formats, with each query's candidates kept to its own snapshot."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import yaml
from msgspec import Struct

from curation.benchmark import Benchmark
from curation.collections.reading import COREB_TABLES
from curation.core.errors import DataError, UsageError, some
from curation.core.files import atomic_folder, sha256_file, write_file
from curation.core.jsonl import digest, dumps, read_json, write_json, write_jsonl
from curation.core.progress import notice
from curation.core.records import from_json, stored_format, to_json
from curation.corpus.corpus import Corpus
from curation.languages.file_kinds import language_of
from curation.release import mteb
from curation.release.qrels import GOLD_GRADE, Qrel, qrels_of
from curation.repos.finder import folder_name
from curation.samples.sample import Sample, SnapshotRef, by_snapshot, snapshot_refs
from curation.scoring.run import Run, scored_files
from curation.scoring.trec import document_id, run_lines

_LISTING = "export.json"


@stored_format("export")
class ExportListing(Struct, frozen=True, kw_only=True):
    """export.json: what an export wrote, and so what the next one may replace."""

    schema_version: Literal[1]
    format: str
    # The corpus profile.
    profile: str
    files: list[str]


class _CorpusFile(NamedTuple):
    ref: SnapshotRef
    path: str
    text: str

    @property
    def id(self) -> str:
        return document_id(self.ref, self.path)


def export(form: str, benchmark: Benchmark, out: Path, runs: Sequence[Run] = ()) -> None:
    """Replace the folder `out` by the samples in one of `FORMATS`, with each run in TREC's format."""
    samples, corpus = benchmark.samples, benchmark.corpus
    foreign = _foreign_files(out)
    if foreign:
        raise UsageError(f"holds {some(foreign)}, which no export wrote", path=out, fix="Name a new folder.")
    with atomic_folder(out) as folder:
        FORMATS[form](benchmark, folder)
        for number, run in enumerate(runs, 1):
            name = "run.trec" if number == 1 else f"run.{number}.trec"
            rankings = {
                sample.id: [document_id(sample.ref, path) for path in scored_files(row)]
                for sample, row in zip(samples, run.details, strict=True)
            }
            _write_lines(folder / name, run_lines(rankings, run.label))
        listing = ExportListing(
            schema_version=1, format=form, profile=corpus.profile, files=_files_in(folder)
        )
        write_json(folder / _LISTING, to_json(listing))


def _files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def _foreign_files(out: Path) -> list[str]:
    """The files that no earlier export lists, which replacing the folder would destroy."""
    if out.is_file():
        return [out.name]
    try:
        ours = {_LISTING, *from_json(ExportListing, read_json(out / _LISTING)).files}
    except DataError:
        ours = set()
    return [name for name in _files_in(out) if name not in ours]


def _beir(benchmark: Benchmark, out: Path) -> None:
    """Write each snapshot as a dataset of its own, since BEIR has one corpus for all queries."""
    samples_at = by_snapshot(benchmark.samples)
    judged = [ref for ref, group in samples_at.items() if any(sample.gold_files for sample in group)]
    if not judged:
        raise UsageError("no sample has gold, and BEIR cannot load a dataset without judgements")
    if left_out := len(samples_at) - len(judged):
        notice(
            f"{left_out} snapshots are left out, since none of their samples has gold and BEIR needs some."
        )
    for snapshot in benchmark.corpus.snapshots(judged):
        ref = snapshot.ref
        documents = (
            {"_id": document_id(ref, path), "title": path, "text": document.text}
            for path, document in snapshot.files.items()
        )
        queries = ({"_id": sample.id, "text": sample.query.plain} for sample in samples_at[ref])
        qrels = ["query-id\tcorpus-id\tscore\n"]
        for qrel in qrels_of(samples_at[ref]):
            qrels.append(f"{qrel.query_id}\t{qrel.document_id}\t{_gold_only(qrel)}\n")
        folder = out / f"{folder_name(ref.repo)}@{ref.commit}"
        write_jsonl(folder / "corpus.jsonl", documents)
        write_jsonl(folder / "queries.jsonl", queries)
        write_file(folder / "qrels/test.tsv", "".join(qrels))


def _trec(benchmark: Benchmark, out: Path) -> None:
    samples, corpus = benchmark.samples, benchmark.corpus
    topics = (f"{sample.id}\t{' '.join(sample.query.plain.split())}" for sample in samples)
    candidates = (f"{sample.id}\t{sample.ref}:" for sample in samples)
    qrels = (f"{qrel.query_id} 0 {qrel.document_id} {_gold_only(qrel)}" for qrel in qrels_of(samples))
    documents = (dumps({"id": file.id, "contents": file.text}) for file in _corpus_files(samples, corpus))
    _write_lines(out / "topics.tsv", topics)
    _write_lines(out / "candidates.tsv", candidates)
    _write_lines(out / "qrels.txt", qrels)
    _write_lines(out / "documents.jsonl", documents)


def _coreb(benchmark: Benchmark, out: Path) -> None:
    samples, corpus = benchmark.samples, benchmark.corpus
    documents = (
        {
            "code_id": file.id,
            "code": file.text,
            "language": (language_of(file.path) or "other").lower(),
            "meta": {"snapshot": str(file.ref), "path": file.path},
        }
        for file in _corpus_files(samples, corpus)
    )
    queries = (
        {
            "query_id": sample.id,
            "query": sample.query.plain,
            "subtask": sample.task.name,
            "meta": {"snapshot": str(sample.ref)},
        }
        for sample in samples
    )
    qrels = (
        {"query_id": qrel.query_id, "doc_id": qrel.document_id, "relevance": qrel.relevance}
        for qrel in qrels_of(samples)
    )
    # The layout has a table for each of CoREB's tasks. Ours are all text2code, so the others stay empty.
    for table in COREB_TABLES:
        write_file(out / f"{table}.jsonl", "")
    _write_lines(out / "code_corpus.jsonl", map(dumps, documents))
    write_jsonl(out / "text2code_queries.jsonl", queries)
    write_jsonl(out / "text2code_qrels.jsonl", qrels)


def _mteb(benchmark: Benchmark, out: Path) -> None:
    """Write a dataset that `datasets` loads from its folder, with a module that defines its task."""
    if not any(sample.gold_files for sample in benchmark.samples):
        raise UsageError("no sample has gold, and MTEB scores no query without some")
    files = {config: out / f"{config}.parquet" for config in mteb.CONFIGS}
    mteb.write_mteb(benchmark.samples, benchmark.corpus, benchmark.rules, files)
    configs = [
        {"config_name": name, "data_files": [{"split": "test", "path": files[name].name}]} for name in files
    ]
    write_file(out / "README.md", f"---\n{yaml.safe_dump({'configs': configs}, sort_keys=False)}---\n")
    # MTEB keeps results by the task's name, so other tables must have another.
    edition = digest(list(map(sha256_file, files.values())))[:8]
    place = "str(Path(__file__).resolve().parent)"
    task = mteb.task_source(name=f"AgentRetrieval-{edition}", place=place, revision=edition, split="test")
    write_file(out / "arb_task.py", f"from pathlib import Path\n\n{task}")


def _gold_only(qrel: Qrel) -> int:
    """The grade with hard negatives as 0, since BEIR's and TREC's tools count any positive grade as relevant."""
    return GOLD_GRADE if qrel.relevance == GOLD_GRADE else 0


def _corpus_files(samples: Sequence[Sample], corpus: Corpus) -> Iterator[_CorpusFile]:
    for snapshot in corpus.snapshots(snapshot_refs(samples)):
        for path, document in snapshot.files.items():
            yield _CorpusFile(snapshot.ref, path, document.text)


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    """Write a line at a time, since a corpus may not fit in memory."""
    with path.open("w", encoding="utf-8", newline="\n") as stream:
        stream.writelines(f"{line}\n" for line in lines)


FORMATS: dict[str, Callable[[Benchmark, Path], None]] = {
    "beir": _beir,
    "trec": _trec,
    "coreb": _coreb,
    "mteb": _mteb,
}
