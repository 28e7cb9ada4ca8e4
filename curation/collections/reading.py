"""Graded text collections: CoREB, from a folder or the Hub, and BEIR."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from curation.core.errors import DataError, ServiceError
from curation.core.files import read_text
from curation.core.jsonl import Json, read_records
from curation.core.parquet import read_parquet
from curation.core.progress import notice
from curation.repos.finder import REPO_NAME

# What each of CoREB's tasks retrieves.
COREB_TASKS = {"text2code": "code", "code2code": "code", "code2text": "text"}
COREB_TABLES = (
    "code_corpus",
    "text_corpus",
    *(f"{task}_{part}" for task in COREB_TASKS for part in ("queries", "qrels")),
)
_COREB_RELEASE = "release_v2603"
# Grade 1 is a hard negative there.
_COREB_RELEVANCE_LEVEL = 2


@dataclass(frozen=True)
class Topic:
    """One query of a collection."""

    id: str
    text: str
    subtask: str = ""
    # The document that the query itself is.
    excluded: str | None = None
    # Only documents of the same scope are candidates.
    scope: str = ""


@dataclass(frozen=True)
class Collection:
    """One task's documents, queries and judgements."""

    task: str
    # Texts by id, by scope.
    documents: dict[str, dict[str, str]]
    topics: list[Topic]
    # Grades by document id, by query id.
    qrels: dict[str, dict[str, int]]
    # The lowest grade that counts as relevant.
    relevance_level: int


@dataclass(frozen=True)
class _TableRow:
    """A row of someone else's table."""

    values: Json
    # The table and the line, for errors.
    place: str

    def field(self, *names: str) -> str:
        """The first of these fields that the row has."""
        for name in names:
            if self.values.get(name) is not None:
                return str(self.values[name])
        raise DataError(f"the row has no {' or '.join(names)}", path=self.place)

    def id(self, name: str) -> str:
        return self.field(name).strip()

    def meta(self, name: str) -> str:
        """An optional field, which may stand at the top, as `meta_<name>`, or inside `meta`."""
        meta = self.values.get("meta")
        nested = meta.get(name) if isinstance(meta, dict) else None
        return str(self.values.get(name) or self.values.get(f"meta_{name}") or nested or "")


_Value = TypeVar("_Value")
_ReadTable = Callable[[str], Iterator[_TableRow]]


def read_collections(place: str, split: str | None, tasks: list[str] | None) -> list[Collection]:
    """A BEIR folder's one collection, or one for each task of CoREB. `place` is a folder or an id on the Hub."""
    folder = Path(place)
    if (folder / "corpus.jsonl").exists():
        return [_beir(folder, split or "test")]
    read_table = _coreb_tables(place, split)
    unknown = set(tasks or ()) - set(COREB_TASKS)
    if unknown:
        raise DataError(f"CoREB has no task {min(unknown)}; it has {', '.join(COREB_TASKS)}")
    collections = []
    for task in tasks or COREB_TASKS:
        topics = _coreb_topics(task, read_table)
        if topics:
            collections.append(_coreb(task, topics, read_table))
    if not collections:
        raise DataError("found no queries: expected CoREB's tables, or BEIR's corpus.jsonl", path=place)
    return collections


def _coreb_tables(place: str, split: str | None) -> _ReadTable:
    folder = Path(place)
    if split and (folder / split).is_dir():
        return partial(_table_in_folder, folder / split)
    if folder.is_dir():
        return partial(_table_in_folder, folder)
    # Where the first part is a folder, this is a mistyped path rather than an id.
    if REPO_NAME.fullmatch(place) and not folder.parent.is_dir():
        return partial(_table_on_hub, place, split or _COREB_RELEASE)
    raise DataError("this is neither a folder nor a dataset id on the Hub", path=place)


def _table_in_folder(folder: Path, name: str) -> Iterator[_TableRow]:
    jsonl = folder / f"{name}.jsonl"
    parquet = folder / f"{name}.parquet"
    if jsonl.exists():
        yield from _jsonl_rows(jsonl)
    elif parquet.exists():
        for number, values in enumerate(read_parquet(parquet), 1):
            yield _TableRow(values, f"{parquet}:{number}")


def _table_on_hub(repo_id: str, split: str, name: str) -> Iterator[_TableRow]:
    import datasets

    try:
        table = datasets.load_dataset(repo_id, name, split=split)
    except Exception as error:  # It raises a dozen unrelated types.
        raise ServiceError(f"cannot load {name} of {repo_id}: {str(error).splitlines()[0]}") from error
    for number, values in enumerate(table, 1):
        yield _TableRow(values, f"{repo_id}/{name}:{number}")


def _jsonl_rows(path: Path) -> Iterator[_TableRow]:
    for record in read_records(path):
        yield _TableRow(record.value, f"{path}:{record.line}")


def _grade(typed: str, place: str) -> int:
    try:
        grade = float(typed)
    except ValueError:
        raise DataError(f"the grade {typed!r} is not a number", path=place) from None
    if not grade.is_integer():
        fix = "Multiply all the grades by one number, such as 2 or 10."
        raise DataError(f"the grade {typed.strip()} is not a whole number", path=place, fix=fix)
    return int(grade)


def _add_once(table: dict[str, _Value], key: str, value: _Value, what: str, place: str) -> None:
    """A row may stand twice, but only with the same content."""
    if table.setdefault(key, value) != value:
        raise DataError(f"duplicate {what} {key}, with other content than before", path=place)


def _coreb_topics(task: str, read_table: _ReadTable) -> list[Topic]:
    topics: dict[str, Topic] = {}
    for row in read_table(f"{task}_queries"):
        text = row.field("query")
        language = row.meta("language_constraint")
        # Queries that share a text and differ only in this field would otherwise be one question with several answers.
        if language not in ("", "none", "any") and language.lower() not in text.lower():
            text = f"{text}\nLanguage: {language}"
        topic = Topic(
            id=row.id("query_id"),
            text=text,
            subtask=row.meta("subtask"),
            excluded=row.meta("anchor_code_id") if task == "code2code" else None,
            scope=row.meta("snapshot"),
        )
        _add_once(topics, topic.id, topic, "query id", row.place)
    return list(topics.values())


def _coreb(task: str, topics: list[Topic], read_table: _ReadTable) -> Collection:
    kind = COREB_TASKS[task]
    documents: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for row in read_table(f"{kind}_corpus"):
        scope = row.meta("snapshot")
        _add_once(documents[scope], row.id(f"{kind}_id"), row.field(kind), "document id", row.place)
    qrels: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for row in read_table(f"{task}_qrels"):
        grade = _grade(row.field("relevance", "score"), row.place)
        _add_once(qrels[row.id("query_id")], row.id("doc_id"), grade, "judgement of", row.place)
    if not documents or not qrels:
        raise DataError(f"{task} has queries, but {kind}_corpus or {task}_qrels is missing or empty")
    return Collection(
        task=task,
        documents=dict(documents),
        topics=topics,
        qrels=dict(qrels),
        relevance_level=_COREB_RELEVANCE_LEVEL,
    )


def _beir(folder: Path, split: str) -> Collection:
    texts: dict[str, str] = {}
    for row in _jsonl_rows(folder / "corpus.jsonl"):
        title = row.values.get("title") or ""
        _add_once(texts, row.id("_id"), f"{title}\n{row.field('text')}".strip(), "document id", row.place)
    qrels_path = folder / "qrels" / f"{split}.tsv"
    qrels = _beir_qrels(qrels_path)
    queries: dict[str, str] = {}
    for row in _jsonl_rows(folder / "queries.jsonl"):
        _add_once(queries, row.id("_id"), row.field("text"), "query id", row.place)
    judged = [id_ for id_ in queries if id_ in qrels]
    # As in BEIR, a document with the query's own id is no answer. If one is judged relevant, though, queries and
    # documents are merely numbered alike.
    ids_collide = any(qrels[id_].get(id_, 0) > 0 for id_ in judged)
    if ids_collide:
        notice(
            "Some queries are answered by a document with the same id, so those are ranked; BEIR leaves them out."
        )
    topics = [Topic(id=id_, text=queries[id_], excluded=None if ids_collide else id_) for id_ in judged]
    if not topics:
        raise DataError("judges none of the queries", path=qrels_path)
    return Collection(
        task=folder.resolve().name, documents={"": texts}, topics=topics, qrels=qrels, relevance_level=1
    )


def _beir_qrels(path: Path) -> dict[str, dict[str, int]]:
    qrels: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for number, cells in enumerate(csv.reader(read_text(path).splitlines(), delimiter="\t"), 1):
        if not any(cells):
            continue
        if len(cells) != 3:
            cause = "expected query-id, corpus-id and score, separated by tabs"
            raise DataError(cause, path=path, line=number)
        query, document, score = cells
        is_header = score.strip().lower() == "score"
        if not is_header:
            place = f"{path}:{number}"
            _add_once(qrels[query.strip()], document.strip(), _grade(score, place), "judgement of", place)
    return dict(qrels)
