"""A version's gold and hard negatives as graded relevance judgements."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from curation.samples.sample import Sample, SnapshotRef
from curation.scoring.trec import document_id

GOLD_GRADE = 2
HARD_NEGATIVE_GRADE = 1


class Qrel(Struct, frozen=True):
    """One judged file of one query."""

    query_id: str
    repo: str
    base_commit: str
    path: str
    relevance: int

    @property
    def document_id(self) -> str:
        return document_id(SnapshotRef(self.repo, self.base_commit), self.path)


def qrels_of(samples: Iterable[Sample]) -> Iterator[Qrel]:
    for sample in samples:
        grades = dict.fromkeys(sample.hard_negatives, HARD_NEGATIVE_GRADE)
        grades.update(dict.fromkeys(sample.gold_files, GOLD_GRADE))
        for path, grade in grades.items():
            yield Qrel(
                query_id=sample.id,
                repo=sample.repo,
                base_commit=sample.base_commit,
                path=path,
                relevance=grade,
            )
