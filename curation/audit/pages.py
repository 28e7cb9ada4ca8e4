"""What auditors see in Label Studio, and what their annotations say.

Label Studio calls the unit that is annotated a task. Here it is a page, since a task is a kind of sample.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from markdown_it import MarkdownIt

from curation.audit.evidence import SLOTS, AuditEvidence, Slot
from curation.audit.path_lists import split_paths
from curation.audit.terms import Grade, VerdictName, guide_text
from curation.audit.verdicts import Verdict, judged_digest
from curation.core.jsonl import Json, digest
from curation.core.templates import template
from curation.samples.query import strings_in
from curation.samples.sample import Sample
from curation.samples.task import Task

MODEL_VERSION = "arb"
_FORMAT_VERSION = 2
_TITLE_CHARS = 100
_OUTDATED = '<div class="arb-warning">This candidate has changed, and has a new page. A verdict here does not count.</div>'
# Label Studio's own columns that say nothing here.
_UNLISTED_COLUMNS = (
    "inner_id completed_at cancelled_annotations total_predictions annotations_results annotations_ids predictions_score "
    "predictions_model_versions predictions_results file_upload storage_filename created_at updated_at updated_by "
    "avg_lead_time draft_exists"
).split()


class NewPage(TypedDict):
    """A page, as Label Studio imports it."""

    # The values that annotation/project.xml shows, and those that tie an annotation to its sample.
    data: dict[str, object]
    # The choices that the page opens with.
    predictions: list[Json]


@dataclass(frozen=True)
class Answers:
    """What an auditor entered on one page."""

    verdict: VerdictName
    # The grade of each file, by its path.
    grades: dict[str, Grade]
    notes: str
    # Why they cannot count.
    fault: str = ""


def project_config(task: Task) -> str:
    """The XML that lays out the pages of a task's project."""
    return template("annotation", "project.xml").render(
        task=task, slots=SLOTS, grades=list(Grade), verdicts=list(VerdictName)
    )


def guide() -> str:
    html: str = MarkdownIt("js-default").render(guide_text())
    return html


def list_view() -> Json:
    """The layout of the list of pages, which shows their titles and progress, and none of the HTML."""
    numbered = [f"{name}_{number}" for name in ("path", "code") for number in range(SLOTS)]
    values = [
        "sample_id",
        "digest",
        "schema_version",
        "paths",
        "dispute",
        "query",
        "evidence",
        "change",
        *numbered,
    ]
    hidden = [f"tasks:{name}" for name in (*_UNLISTED_COLUMNS, *(f"data.{name}" for name in values))]
    return {
        "title": "All samples",
        "hiddenColumns": {"explore": hidden, "labeling": [*hidden, "tasks:data.repo", "tasks:annotators"]},
        "columnsWidth": {"tasks:data.title": 640},
    }


def upgraded(data: Json) -> Json:
    """The values of a page of format 1, with those that today's layout needs too."""
    return {"title": data.get("sample_id", ""), "change": " ", **data}


def marked(data: Json, *, outdated: bool) -> Json:
    """The values of a page, with or without the warning that its candidate has changed."""
    evidence = str(data.get("evidence", "")).removeprefix(_OUTDATED)
    return {**data, "evidence": _OUTDATED + evidence if outdated else evidence}


def is_marked(data: Json) -> bool:
    return str(data.get("evidence", "")).startswith(_OUTDATED)


def page(evidence: AuditEvidence, *, blind: bool, dispute: Sequence[Verdict] = ()) -> NewPage:
    """The page for a sample. A blind one does not show what was proposed; `dispute` is shown to an adjudicator."""
    sample = evidence.sample
    panels: Any = template("annotation", "panels.html").module
    slots = sorted(evidence.slots, key=lambda slot: slot.path) if blind else evidence.slots
    data: dict[str, object] = {
        "title": _title(sample),
        "sample_id": sample.id,
        "repo": sample.repo,
        "digest": judged_digest(sample),
        "schema_version": _FORMAT_VERSION,
        "paths": [slot.path for slot in slots],
        "query": str(panels.query(sample)),
        "evidence": str(panels.evidence(sample, blind, dispute)),
        "change": str(panels.change(evidence, blind)),
    }
    if dispute:
        data["dispute"] = dispute_digest(dispute)
    for number, slot in enumerate(slots):
        data[f"path_{number}"] = slot.path
        data[f"code_{number}"] = str(panels.code(slot, blind))
    for number in range(len(slots), SLOTS):
        data[f"path_{number}"] = "(no further file)"
        data[f"code_{number}"] = " "
    return NewPage(data=data, predictions=[] if blind else [_prefilled_grades(slots)])


def dispute_digest(verdicts: Sequence[Verdict]) -> str:
    """Stands for what an adjudicator's page shows of the verdicts."""
    return digest([[each.auditor, each.verdict, each.grades, each.notes] for each in verdicts])[:12]


def read_answers(paths: object, result: Sequence[Json]) -> Answers:
    """The answers in an annotation's `result`, for a page that shows these paths. The server stores any value."""
    verdict, notes = None, ""
    grades: dict[str, Grade] = {}
    shown = list(strings_in(paths))
    try:
        values = {item.get("from_name", ""): item.get("value") or {} for item in result}
        notes = _typed(values, "notes")
        if not (chosen := _chosen(values, "verdict", list(VerdictName))):
            raise ValueError("it has no verdict")
        verdict = VerdictName(chosen)
        for number, path in enumerate(shown):
            if grade := _chosen(values, f"grade_{number}", list(Grade)):
                grades[path] = Grade(grade)
        grades |= dict.fromkeys(split_paths(_typed(values, "more_gold"), shown), Grade.GOLD)
    except (ValueError, AttributeError, TypeError) as problem:
        # A rejection holds whatever is wrong with its files.
        is_rejection = verdict not in (None, VerdictName.VALID)
        return Answers(verdict or VerdictName.AMBIGUOUS, grades, notes, "" if is_rejection else str(problem))
    return Answers(verdict, grades, notes)


def _typed(values: Mapping[str, Json], name: str) -> str:
    """What was typed into the named box. Label Studio sends it twice if a draft had it already."""
    return "\n".join(dict.fromkeys(strings_in(values.get(name, {}).get("text"))))


def _title(sample: Sample) -> str:
    lines = [line.strip("_=- ") for line in sample.query.prose.split("\n")]
    return next(filter(None, lines), sample.id)[:_TITLE_CHARS]


def _prefilled_grades(slots: Sequence[Slot]) -> Json:
    """The prediction that chooses the proposed grades. The verdict is never prefilled, so that it takes a click."""
    button = {"to_name": "query", "type": "choices"}
    choices = [
        {"from_name": f"grade_{number}", **button, "value": {"choices": [slot.grade.value]}}
        for number, slot in enumerate(slots)
    ]
    return {"model_version": MODEL_VERSION, "result": choices}


def _chosen(values: Mapping[str, Json], name: str, offered: Sequence[str]) -> str | None:
    """The value of the named radio buttons, or None if none was chosen."""
    if name not in values:
        return None
    chosen = values[name].get("choices")
    if not isinstance(chosen, list) or len(chosen) > 1 or any(value not in offered for value in chosen):
        raise ValueError(f"{name} is {chosen!r:.80}, which the config does not offer")
    return str(chosen[0]) if chosen else None
