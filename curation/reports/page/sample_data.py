"""What the page's script needs to list and show the samples. Paths are numbered, since most recur."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

from msgspec import Struct

from curation.core.jsonl import Json
from curation.core.records import to_json
from curation.reports.page.entries import Entry
from curation.reports.page.sections import first_gold_rank
from curation.samples.query import strings_in
from curation.samples.sample import Sample
from curation.scoring.records import SampleResult
from curation.scoring.run import FAILED, MISSING, scored_files
from curation.scoring.tagging import Tags

_FILES_SHOWN = 5
_HEADLINE_CHARS = 140


class _ListedResult(Struct, array_like=True):
    # Of the first needed file; 0 where none was ranked.
    rank: int
    top: list[int]
    failure: str
    # It named some file, even if the protocol then took that out.
    has_answer: bool


class _ListedSample(Struct):
    id: str
    task: str
    repo: str
    commit: str
    headline: str
    # Each field's name and text.
    query: list[tuple[str, str]]
    gold: list[int]
    # None where they are not known.
    shortcuts: list[str] | None
    hard: bool
    proven: bool
    # One for each system; None where its run lacks the sample.
    results: list[_ListedResult | None]


class _ListedSystem(Struct):
    label: str
    name: str
    colour: str


class _Data(Struct):
    systems: list[_ListedSystem]
    # By task.
    questions: dict[str, str]
    samples: list[_ListedSample]
    paths: list[str]


def sample_data(samples: Sequence[Sample], entries: Sequence[Entry], tags: Tags, hard: set[str]) -> Json:
    numbers: defaultdict[str, int] = defaultdict(count().__next__)

    def result(row: SampleResult | None) -> _ListedResult | None:
        if row is None or row.get("status") == MISSING:
            return None
        failure = row.get("failure", "it gave no answer") if row.get("status") == FAILED else ""
        top = [numbers[path] for path in scored_files(row)[:_FILES_SHOWN]]
        return _ListedResult(first_gold_rank(row), top, failure, bool(top or row.get("ranked_files")))

    listed = [
        _ListedSample(
            id=sample.id,
            task=sample.task.name,
            repo=sample.repo,
            commit=sample.base_commit,
            headline=sample.query.prose.strip().partition("\n")[0][:_HEADLINE_CHARS],
            query=_fields(sample),
            gold=[numbers[path] for path in sample.gold_files],
            shortcuts=list(tags[sample.id]) if sample.id in tags else None,
            hard=sample.id in hard,
            proven=sample.is_proven,
            results=[result(entry.rows.get(sample.id)) for entry in entries],
        )
        for sample in samples
    ]
    systems = [_ListedSystem(entry.label, entry.name, entry.colour) for entry in entries]
    questions = {sample.task.name: sample.task.question for sample in samples}
    return to_json(_Data(systems, questions, listed, list(numbers)))


def _fields(sample: Sample) -> list[tuple[str, str]]:
    """What a person wrote comes first."""
    fields = sample.query.fields
    names = dict.fromkeys([*sample.task.prose_fields, *sorted(fields)])
    texts = {name: "\n".join(strings_in(fields.get(name))) for name in names}
    return [(name, text) for name, text in texts.items() if text.strip()]
