"""Running any text retriever on a graded collection, and scoring it by CoREB's rules."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Literal

import pytrec_eval
from msgspec import Struct, structs

from curation.collections.qrels_checks import warnings_about
from curation.collections.reading import Collection
from curation.core.progress import notice, progress
from curation.core.records import stored_format
from curation.corpus.snapshot import Chunk, Document, Snapshot
from curation.retrieval.protocol import Request, Retriever, Shard
from curation.samples.query import Query
from curation.samples.sample import SnapshotRef
from curation.samples.tasks import abstention
from curation.scoring.records import Metrics
from curation.scoring.run import mean_of_each

CUTOFFS = (1, 3, 5, 10, 100)
# Our name for each of trec_eval's measures.
_MEASURES = {"ndcg_cut": "nDCG", "map_cut": "MAP", "recall": "Recall", "P": "Precision"}
_TEXT_TASK = replace(abstention.TASK, name="text")

# Document ids, best first, by query id.
Rankings = Mapping[str, Sequence[str]]
# The grade of each judged document, by its id.
Grades = Mapping[str, int]


class Figures(Struct, frozen=True, kw_only=True):
    """Means over some queries."""

    queries: int
    queries_without_positive: int
    # A query with no positive counts as zero here, as it does for CoREB's scorer.
    metrics: Metrics
    with_positive_only: Metrics


class TaskReport(Figures, frozen=True, kw_only=True):
    """Means over a task's judged queries, and over each subtask's."""

    queries_not_judged: int
    subtasks: dict[str, Figures]


@stored_format("graded")
class GradedSummary(Struct, frozen=True, kw_only=True):
    """What `arb eval-graded` writes: one retriever's means on a graded collection."""

    schema_version: Literal[1]
    model: str
    tasks: dict[str, TaskReport]


def retrieve(collection: Collection, retriever: Retriever) -> dict[str, list[str]]:
    """Each query's documents, best first. A query's own document is no candidate, for any stage."""
    for warning in warnings_about(collection):
        notice(f"{collection.task}: {warning}")
    rankings = {}
    with progress(f"Ranking {collection.task}", len(collection.topics)) as advance:
        for scope in sorted({topic.scope for topic in collection.topics}):
            topics = [topic for topic in collection.topics if topic.scope == scope]
            queries = [Query(_TEXT_TASK, {"text": topic.text}, verbatim=True) for topic in topics]
            files = {id_: _document(text) for id_, text in collection.documents.get(scope, {}).items()}
            snapshot = Snapshot(SnapshotRef(collection.task, scope), files)
            shard = Shard([snapshot], queries)
            for topic, query in zip(topics, queries, strict=True):
                ranking = retriever.rank(Request(query, _without(snapshot, topic.excluded), shard))
                rankings[topic.id] = list(dict.fromkeys(ranking.files))[: max(CUTOFFS)]
                advance(1)
    return rankings


def _without(snapshot: Snapshot, excluded: str | None) -> Snapshot:
    if excluded not in snapshot.files:
        return snapshot
    return replace(
        snapshot, files={id_: document for id_, document in snapshot.files.items() if id_ != excluded}
    )


def _document(text: str) -> Document:
    whole = Chunk(kind="", symbol="", start_line=1, end_line=text.count("\n") + 1, text=text)
    return Document.of(hashlib.sha256(text.encode()).hexdigest(), [whole], text)


def per_query(qrels: Mapping[str, Grades], rankings: Rankings, level: int) -> dict[str, Metrics]:
    """Each query's metrics. A grade below the level counts for nothing, and an unanswered query scores zero."""
    measured = _trec_eval(qrels, rankings, level)
    scores = {}
    for query, grades in qrels.items():
        metrics = {}
        for measure, name in _MEASURES.items():
            for k in CUTOFFS:
                metrics[f"{name}@{k}"] = measured.get(query, {}).get(f"{measure}_{k}", 0.0)
        scores[query] = metrics | _first_positive_metrics(grades, rankings.get(query, ()), level)
    return scores


def _trec_eval(qrels: Mapping[str, Grades], rankings: Rankings, level: int) -> Mapping[str, Metrics]:
    gains = {}
    run = {}
    for query, grades in qrels.items():
        gains[query] = {document: grade if grade >= level else 0 for document, grade in grades.items()}
        if rankings.get(query):
            run[query] = {document: float(-rank) for rank, document in enumerate(rankings[query])}
    cutoffs = ",".join(map(str, CUTOFFS))
    measures = {f"{measure}.{cutoffs}" for measure in _MEASURES}
    return dict(pytrec_eval.RelevanceEvaluator(gains, measures, relevance_level=level).evaluate(run))


def _first_positive_metrics(grades: Grades, ranking: Sequence[str], level: int) -> Metrics:
    """MRR at each cutoff, and whether a hard negative is ranked ahead of every positive."""
    ranked_grades = [grades.get(document, 0) for document in ranking]
    ahead = list(takewhile(lambda grade: grade < level, ranked_grades))
    was_found = len(ahead) < len(ranked_grades)
    rank = len(ahead) + 1
    metrics = {f"MRR@{k}": 1 / rank if was_found and rank <= k else 0.0 for k in CUTOFFS}
    has_negative = any(grade != 0 and grade < level for grade in grades.values())
    has_positive = any(grade >= level for grade in grades.values())
    if has_negative and has_positive:
        metrics["hard_negative_first"] = float(any(grade != 0 for grade in ahead))
    return metrics


def report(collection: Collection, rankings: Rankings) -> TaskReport:
    judged = [topic for topic in collection.topics if topic.id in collection.qrels]
    qrels = {topic.id: collection.qrels[topic.id] for topic in judged}
    scores = per_query(qrels, rankings, collection.relevance_level)

    def figures(ids: Sequence[str]) -> Figures:
        with_positive = [id_ for id_ in ids if max(qrels[id_].values()) >= collection.relevance_level]
        return Figures(
            queries=len(ids),
            queries_without_positive=len(ids) - len(with_positive),
            metrics=mean_of_each(scores[id_] for id_ in ids),
            with_positive_only=mean_of_each(scores[id_] for id_ in with_positive),
        )

    subtasks = {}
    for subtask in sorted({topic.subtask for topic in judged if topic.subtask}):
        subtasks[subtask] = figures([topic.id for topic in judged if topic.subtask == subtask])
    return TaskReport(
        **structs.asdict(figures(list(qrels))),
        queries_not_judged=len(collection.topics) - len(judged),
        subtasks=subtasks,
    )
