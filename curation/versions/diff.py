"""What changed between two versions."""

from collections import Counter
from itertools import takewhile

from curation.core.jsonl import Json
from curation.core.table import Table
from curation.samples.frozen import Frozen, is_ours, lineage, read_manifest
from curation.samples.sample import Sample


def diff(old: Frozen, new: Frozen) -> list[Json]:
    """A row for each sample that was added, retired or changed, with the reason that a manifest gives."""
    before, after = ({sample.id: sample for sample in frozen.samples} for frozen in (old, new))
    reasons: dict[str, str] = {}
    for version in reversed(list(takewhile(lambda its: its != old.version, lineage(new.version)))):
        manifest = read_manifest(version.benchmark)
        reasons |= (manifest.get("corrected", {}) | manifest.get("retired", {})) if is_ours(manifest) else {}

    def row(change: str, sample: Sample, fields: list[str]) -> Json:
        about = {"change": change, "id": sample.id, "task": sample.task.name, "repo": sample.repo}
        return about | {"fields": fields, "reason": reasons.get(sample.id, "")}

    return [
        *(row("added", sample, []) for id_, sample in after.items() if id_ not in before),
        *(row("retired", sample, []) for id_, sample in before.items() if id_ not in after),
        *(
            row("changed", s, _fields(before[id_].row, s.row))
            for id_, s in after.items()
            if before.get(id_, s) != s
        ),
    ]


def diff_tables(old: Frozen, new: Frozen) -> list[Table]:
    rows = diff(old, new)
    changes = Counter((row["task"], row["change"]) for row in rows)
    sizes = [Counter(sample.task.name for sample in frozen.samples) for frozen in (old, new)]
    counts = [
        (
            task,
            sizes[0][task],
            *(changes[task, change] for change in ("added", "retired", "changed")),
            sizes[1][task],
        )
        for task in sorted(sizes[0] | sizes[1])
    ]
    tables = [
        Table("Counts", ("Task", old.version.name, "Added", "Retired", "Changed", new.version.name), counts)
    ]
    details = [
        (r["change"], r["id"], r["task"], r["repo"], ", ".join(r["fields"]), r["reason"]) for r in rows
    ]
    return tables + [
        Table("Samples", ("Change", "Id", "Task", "Repository", "Fields", "Reason"), details)
    ] * bool(rows)


def _fields(old: Json, new: Json) -> list[str]:
    fields = []
    for key in sorted(old.keys() | new.keys()):
        if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
            fields += [f"{key}.{inner}" for inner in _fields(old[key], new[key])]
        elif (key in old, old.get(key)) != (key in new, new.get(key)):
            fields.append(key)
    return fields
