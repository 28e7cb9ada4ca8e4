"""A dossier as a Label Studio task, and an annotation of it as grades."""

from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt

from curation.audit.dossier import SLOTS, Dossier
from curation.audit.verdicts import GRADES, VERDICTS, Verdict, judged_digest
from curation.core.jsonl import Json
from curation.core.resources import resource
from curation.core.templates import template
from curation.samples.task import Task

_FORMAT_VERSION = 1
MODEL_VERSION = "arb"


def project_config(task: Task) -> str:
    return template("annotation", "project.xml").render(
        task=task, slots=SLOTS, grades=GRADES, verdicts=VERDICTS
    )


def guide() -> str:
    html: str = MarkdownIt("js-default").render(
        resource("annotation", "guide.md").read_text(encoding="utf-8")
    )
    return html


def page(dossier: Dossier, *, blind: bool, dispute: Sequence[Verdict] = ()) -> Json:
    """The verdict is never prefilled, so that it takes a click. A blind page does not show what was proposed."""
    sample = dossier.sample
    panels: Any = template("annotation", "panels.html").module
    slots = sorted(dossier.slots, key=lambda slot: slot.path) if blind else dossier.slots
    data: Json = {
        "sample_id": sample.id,
        "repo": sample.repo,
        "digest": judged_digest(sample),
        "schema_version": _FORMAT_VERSION,
        "paths": [slot.path for slot in slots],
        "query": str(panels.query(sample)),
        "evidence": str(panels.evidence(sample, blind, dispute)),
    }
    for number in range(SLOTS):
        slot = slots[number] if number < len(slots) else None
        data[f"path_{number}"] = slot.path if slot else "(no further file)"
        data[f"code_{number}"] = str(panels.code(slot)) if slot else " "
    prefilled = [
        {
            "from_name": f"grade_{number}",
            "to_name": "query",
            "type": "choices",
            "value": {"choices": [slot.grade]},
        }
        for number, slot in enumerate(slots)
    ]
    return {
        "data": data,
        "predictions": [] if blind else [{"model_version": MODEL_VERSION, "result": prefilled}],
    }


def read_answers(data: Json, result: Sequence[Json]) -> tuple[str, dict[str, str], str]:
    """Verdict, grades and notes. The server stores any value, so a ValueError says what the config does not offer."""
    values = {item.get("from_name"): item.get("value") or {} for item in result}

    def choice(name: str, offered: Sequence[str]) -> str:
        chosen = values[name].get("choices") if name in values else []
        if not isinstance(chosen, list) or len(chosen) > 1 or any(value not in offered for value in chosen):
            raise ValueError(f"{name} is {chosen!r:.80}, which the config does not offer")
        return str(chosen[0]) if chosen else ""

    if not (verdict := choice("verdict", VERDICTS)):
        raise ValueError("it has no verdict")
    grades = {path: choice(f"grade_{number}", GRADES) for number, path in enumerate(data["paths"])}
    notes = values.get("notes", {}).get("text") or []
    text = "\n".join(map(str, notes if isinstance(notes, list) else [notes]))
    return verdict, {path: grade for path, grade in grades.items() if grade}, text
