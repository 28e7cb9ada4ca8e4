"""A version in other tools' formats, with each query's candidates kept to its own snapshot."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from curation.core.errors import UsageError, some
from curation.core.files import atomic_folder, write_file
from curation.core.jsonl import dumps, read_json, write_json, write_jsonl
from curation.corpus.corpus import Corpus
from curation.languages.roles import language_of
from curation.release.hub.tables import GOLD_GRADE, judgements
from curation.repos.finder import folder_name
from curation.samples.sample import Sample, by_snapshot, snapshot_refs
from curation.scoring.collections import COREB_TABLES
from curation.scoring.run import Run
from curation.scoring.trec import document_id, run_lines

_MARKER = "export.json"
_FORMAT_VERSION = 1


def export(form: str, samples: Sequence[Sample], corpus: Corpus, out: Path, runs: Sequence[Run] = ()) -> None:
    if foreign := _not_ours(out):
        raise UsageError(f"holds {some(foreign)}, which no export wrote", path=out, fix="Name a new folder.")
    with atomic_folder(out) as folder:
        FORMATS[form](samples, corpus, folder)
        for number, run in enumerate(runs):
            _write_lines(folder / f"run{f'.{number + 1}' * bool(number)}.trec", _trec_run(samples, run))
        about = {"schema_version": _FORMAT_VERSION, "format": form, "profile": corpus.profile}
        write_json(folder / _MARKER, about | {"files": _files_in(folder)})


def _files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def _not_ours(out: Path) -> list[str]:
    """The folder is replaced whole, so it may hold only what an earlier export lists."""
    listed = read_json(out / _MARKER).get("files") if (out / _MARKER).is_file() else None
    ours = [*listed, _MARKER] if isinstance(listed, list) else []
    return [out.name] if out.is_file() else [name for name in _files_in(out) if name not in ours]


def _beir(samples: Sequence[Sample], corpus: Corpus, out: Path) -> None:
    """BEIR has one corpus for all queries, so each snapshot is a dataset of its own."""
    groups = by_snapshot(samples)
    for snapshot in corpus.snapshots(list(groups)):
        folder = out / f"{folder_name(snapshot.ref.repo)}@{snapshot.ref.commit}"
        its = groups[snapshot.ref]
        documents = (
            {"_id": document_id(snapshot.ref, p), "title": p, "text": d.text}
            for p, d in snapshot.files.items()
        )
        write_jsonl(folder / "corpus.jsonl", documents)
        write_jsonl(
            folder / "queries.jsonl", ({"_id": sample.id, "text": sample.query.plain} for sample in its)
        )
        qrels = (
            f"{sample.id}\t{document}\t{grade}\n" for sample in its for document, grade in _binary(sample)
        )
        write_file(folder / "qrels/test.tsv", "query-id\tcorpus-id\tscore\n" + "".join(qrels))


def _trec(samples: Sequence[Sample], corpus: Corpus, out: Path) -> None:
    _write_lines(out / "topics.tsv", (f"{s.id}\t{' '.join(s.query.plain.split())}" for s in samples))
    _write_lines(out / "candidates.tsv", (f"{sample.id}\t{sample.ref}:" for sample in samples))
    _write_lines(
        out / "qrels.txt", (f"{s.id} 0 {document} {grade}" for s in samples for document, grade in _binary(s))
    )
    documents = (dumps({"id": id_, "contents": text}) for id_, _, _, text in _documents(samples, corpus))
    _write_lines(out / "documents.jsonl", documents)


def _coreb(samples: Sequence[Sample], corpus: Corpus, out: Path) -> None:
    for table in COREB_TABLES:
        write_file(out / f"{table}.jsonl", "")
    documents = (
        {
            "code_id": id_,
            "code": text,
            "language": (language_of(path) or "other").lower(),
            "meta": {"snapshot": ref, "path": path},
        }
        for id_, ref, path, text in _documents(samples, corpus)
    )
    _write_lines(out / "code_corpus.jsonl", map(dumps, documents))
    queries = (
        {"query_id": s.id, "query": s.query.plain, "subtask": s.task.name, "meta": {"snapshot": str(s.ref)}}
        for s in samples
    )
    write_jsonl(out / "text2code_queries.jsonl", queries)
    qrels = (
        {"query_id": s.id, "doc_id": document_id(s.ref, p), "relevance": g}
        for s in samples
        for p, g in judgements(s).items()
    )
    write_jsonl(out / "text2code_qrels.jsonl", qrels)


def _binary(sample: Sample) -> list[tuple[str, int]]:
    """These formats' tools count any positive grade as relevant, so a hard negative is judged 0."""
    return [
        (document_id(sample.ref, path), grade * (grade == GOLD_GRADE))
        for path, grade in judgements(sample).items()
    ]


def _documents(samples: Sequence[Sample], corpus: Corpus) -> Iterator[tuple[str, str, str, str]]:
    for snapshot in corpus.snapshots(snapshot_refs(samples)):
        for path, document in snapshot.files.items():
            yield document_id(snapshot.ref, path), str(snapshot.ref), path, document.text


def _trec_run(samples: Sequence[Sample], run: Run) -> Iterator[str]:
    rows = zip(samples, run.details, strict=True)
    return run_lines(
        {s.id: [document_id(s.ref, path) for path in row["top_files"]] for s, row in rows}, run.label
    )


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as stream:
        stream.writelines(f"{line}\n" for line in lines)


FORMATS: dict[str, Callable[[Sequence[Sample], Corpus, Path], None]] = {
    "beir": _beir,
    "trec": _trec,
    "coreb": _coreb,
}
