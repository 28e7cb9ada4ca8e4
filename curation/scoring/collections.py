"""Graded text collections: CoREB, from a folder or the Hub, and BEIR."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from curation.core.errors import DataError, ServiceError
from curation.core.files import read_text
from curation.core.jsonl import Json, read_records
from curation.core.parquet import read_parquet
from curation.repos.finder import REPO_NAME

COREB_TASKS = {"text2code": "code", "code2code": "code", "code2text": "text"}
COREB_TABLES = (
    "code_corpus",
    "text_corpus",
    *(f"{task}_{part}" for task in COREB_TASKS for part in ("queries", "qrels")),
)
# Grade 1 is a hard negative there.
_COREB_RELEVANCE_LEVEL = 2

Rows = Iterator[tuple[str, Json]]


@dataclass(frozen=True)
class Topic:
    id: str
    text: str
    subtask: str = ""
    # The document that the query itself is.
    excluded: str | None = None
    # Only documents of the same scope are candidates.
    scope: str = ""


@dataclass(frozen=True)
class Collection:
    task: str
    # Texts by id, by scope.
    documents: dict[str, dict[str, str]]
    topics: list[Topic]
    qrels: dict[str, dict[str, int]]
    relevance_level: int


def read_collections(place: str, split: str | None, tasks: list[str] | None) -> list[Collection]:
    folder = Path(place)
    if (folder / "corpus.jsonl").exists():
        return [_beir(folder, split or "test")]
    if not folder.is_dir() and not (REPO_NAME.fullmatch(place) and not folder.parent.is_dir()):
        raise DataError("this is neither a folder nor a dataset id on the Hub", path=place)
    if unknown := set(tasks or ()) - set(COREB_TASKS):
        raise DataError(f"CoREB has no task {min(unknown)}; it has {', '.join(COREB_TASKS)}")
    table = (
        _in_folder(folder / split if split and (folder / split).is_dir() else folder)
        if folder.is_dir()
        else _on_hub(place, split)
    )
    collections = [its for task in tasks or COREB_TASKS if (its := _coreb(task, table))]
    if not collections:
        raise DataError("found no queries: expected CoREB's tables, or BEIR's corpus.jsonl", path=place)
    return collections


def _in_folder(folder: Path) -> Callable[[str], Rows]:
    def table(name: str) -> Rows:
        if (path := folder / f"{name}.jsonl").exists():
            yield from _jsonl(path)
        elif (path := folder / f"{name}.parquet").exists():
            yield from ((f"{path}:{number}", row) for number, row in enumerate(read_parquet(path), 1))

    return table


def _on_hub(repo_id: str, split: str | None) -> Callable[[str], Rows]:
    def table(name: str) -> Rows:
        import datasets

        try:
            rows = datasets.load_dataset(repo_id, name, split=split or "release_v2603")
        except Exception as error:  # It raises a dozen unrelated types.
            raise ServiceError(f"cannot load {name} of {repo_id}: {str(error).splitlines()[0]}") from error
        return ((f"{repo_id}/{name}:{number}", row) for number, row in enumerate(rows, 1))

    return table


def _jsonl(path: Path) -> Rows:
    return ((f"{path}:{record.line}", record.value) for record in read_records(path))


def _field(place: str, row: Json, *names: str) -> str:
    for name in names:
        if row.get(name) is not None:
            return str(row[name])
    raise DataError(f"the row has no {' or '.join(names)}", path=place)


def _meta(row: Json, name: str) -> str:
    nested = row.get("meta") if isinstance(row.get("meta"), dict) else {}
    return str(row.get(name) or row.get(f"meta_{name}") or (nested or {}).get(name) or "")


def _grade(place: str, typed: str) -> int:
    try:
        return int(float(typed))
    except (ValueError, OverflowError):
        raise DataError(f"the grade {typed!r} is not a number", path=place) from None


def _coreb(task: str, table: Callable[[str], Rows]) -> Collection | None:
    topics: dict[str, Topic] = {}
    for place, row in table(f"{task}_queries"):
        text, language = _field(place, row, "query"), _meta(row, "language_constraint")
        # Queries that share a text and differ only in this field would otherwise be one question with several answers.
        if language not in ("", "none", "any") and language.lower() not in text.lower():
            text = f"{text}\nLanguage: {language}"
        itself = _meta(row, "anchor_code_id") if task == "code2code" else None
        topic = Topic(
            _field(place, row, "query_id"), text, _meta(row, "subtask"), itself, _meta(row, "snapshot")
        )
        if topics.setdefault(topic.id, topic) != topic:
            raise DataError(f"the query id {topic.id} stands twice", path=place)
    if not topics:
        return None
    kind = COREB_TASKS[task]
    documents: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for place, row in table(f"{kind}_corpus"):
        documents[_meta(row, "snapshot")][_field(place, row, f"{kind}_id")] = _field(place, row, kind)
    qrels: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for place, row in table(f"{task}_qrels"):
        qrels[_field(place, row, "query_id")][_field(place, row, "doc_id")] = _grade(
            place, _field(place, row, "relevance", "score")
        )
    if not documents or not qrels:
        raise DataError(f"{task} has queries, but {kind}_corpus or {task}_qrels is missing or empty")
    return Collection(task, dict(documents), list(topics.values()), dict(qrels), _COREB_RELEVANCE_LEVEL)


def _beir(folder: Path, split: str) -> Collection:
    documents = {
        _field(place, row, "_id"): f"{row.get('title') or ''}\n{_field(place, row, 'text')}".strip()
        for place, row in _jsonl(folder / "corpus.jsonl")
    }
    path = folder / "qrels" / f"{split}.tsv"
    qrels: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for number, cells in enumerate(csv.reader(read_text(path).splitlines(), delimiter="\t"), 1):
        if any(cells) and len(cells) != 3:
            raise DataError(
                "expected query-id, corpus-id and score, separated by tabs", path=path, line=number
            )
        if any(cells) and cells[2].strip().lower() != "score":
            qrels[cells[0].strip()][cells[1].strip()] = _grade(f"{path}:{number}", cells[2])
    queries = (
        (_field(place, row, "_id"), _field(place, row, "text"))
        for place, row in _jsonl(folder / "queries.jsonl")
    )
    # As BEIR does, a document with the query's own id is no answer.
    topics = [Topic(id_, text, excluded=id_) for id_, text in queries if id_ in qrels]
    if not topics:
        raise DataError("judges none of the queries", path=path)
    return Collection(folder.resolve().name, {"": documents}, topics, dict(qrels), 1)
