"""Running any text retriever on a graded collection, and scoring it by CoREB's rules."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pytrec_eval

from curation.core.jsonl import Json
from curation.core.progress import progress
from curation.corpus.snapshot import Chunk, Document, Snapshot
from curation.retrieval.protocol import Request, Retriever, Shard
from curation.samples.sample import Query, SnapshotRef
from curation.samples.tasks import abstention
from curation.scoring.collections import Collection
from curation.scoring.run import mean_of_each

CUTOFFS = (1, 3, 5, 10, 100)
_MEASURES = {"ndcg_cut": "nDCG", "map_cut": "MAP", "recall": "Recall", "P": "Precision"}
_TEXT_TASK = replace(abstention.TASK, name="text")

Rankings = Mapping[str, Sequence[str]]


def retrieve(collection: Collection, retriever: Retriever) -> dict[str, list[str]]:
    """Each query's documents, best first. A query's own document is no candidate, for any stage."""
    rankings = {}
    with progress(f"Ranking {collection.task}", len(collection.topics)) as advance:
        for scope in sorted({topic.scope for topic in collection.topics}):
            topics = [topic for topic in collection.topics if topic.scope == scope]
            queries = [Query(_TEXT_TASK, {"text": topic.text}, verbatim=True) for topic in topics]
            files = {id_: _document(text) for id_, text in collection.documents.get(scope, {}).items()}
            whole = Snapshot(SnapshotRef(collection.task, scope), files)
            shard = Shard([whole], queries)
            for topic, query in zip(topics, queries, strict=True):
                others = (
                    {id_: its for id_, its in files.items() if id_ != topic.excluded}
                    if topic.excluded in files
                    else None
                )
                request = Request(query, whole if others is None else replace(whole, files=others), shard)
                rankings[topic.id] = list(dict.fromkeys(retriever.rank(request).files))[: max(CUTOFFS)]
                advance(1)
    return rankings


def _document(text: str) -> Document:
    return Document.of(
        hashlib.sha256(text.encode()).hexdigest(), [Chunk("", "", 1, text.count("\n") + 1, text)], text
    )


def per_query(
    qrels: Mapping[str, Mapping[str, int]], rankings: Rankings, level: int
) -> dict[str, dict[str, float]]:
    """A grade below the level has no gain and counts in no binary metric. An unanswered query scores zero."""
    gains = {
        query: {doc: grade * (grade >= level) for doc, grade in its.items()} for query, its in qrels.items()
    }
    run = {
        query: {doc: float(-rank) for rank, doc in enumerate(rankings[query])}
        for query in qrels
        if rankings.get(query)
    }
    measures = {f"{measure}.{','.join(map(str, CUTOFFS))}" for measure in _MEASURES}
    measured = pytrec_eval.RelevanceEvaluator(gains, measures, relevance_level=level).evaluate(run)
    scores = {}
    for query, grades in qrels.items():
        ranked = [grades.get(doc, 0) for doc in rankings.get(query, ())]
        first = next((rank for rank, grade in enumerate(ranked, 1) if grade >= level), math.inf)
        scores[query] = {
            f"{name}@{k}": measured.get(query, {}).get(f"{m}_{k}", 0.0)
            for m, name in _MEASURES.items()
            for k in CUTOFFS
        }
        scores[query] |= {f"MRR@{k}": 1 / first if first <= k else 0.0 for k in CUTOFFS}
        if min(filter(None, grades.values()), default=level) < level <= max(grades.values()):
            scores[query]["hard_negative_first"] = float(
                any(0 < g < level for g in ranked[: int(min(first, len(ranked)))])
            )
    return scores


def report(collection: Collection, rankings: Rankings) -> Json:
    """By subtask too. `metrics` counts a query with no positive as zero, as CoREB's scorer does."""
    qrels = {
        topic.id: collection.qrels[topic.id] for topic in collection.topics if topic.id in collection.qrels
    }
    scores = per_query(qrels, rankings, collection.relevance_level)

    def figures(ids: Sequence[str]) -> Json:
        answerable = [id_ for id_ in ids if max(qrels[id_].values()) >= collection.relevance_level]
        counts = {"queries": len(ids), "queries_without_positive": len(ids) - len(answerable)}
        return counts | {
            "metrics": mean_of_each([scores[id_] for id_ in ids]),
            "with_positive_only": mean_of_each([scores[i] for i in answerable]),
        }

    judged = [topic for topic in collection.topics if topic.id in qrels]
    subtasks = {
        name: figures([t.id for t in judged if t.subtask == name])
        for name in sorted({t.subtask for t in judged} - {""})
    }
    return figures(list(qrels)) | {
        "queries_not_judged": len(collection.topics) - len(judged),
        "subtasks": subtasks,
    }
