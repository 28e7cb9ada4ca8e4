"""What changed between two versions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from curation.core.table import Table
from curation.samples.frozen import Frozen, lineage, read_manifest
from curation.samples.sample import Sample

ChangeKind = Literal["added", "retired", "changed"]


class SampleChange(Struct, frozen=True, kw_only=True):
    """One sample that differs between two versions."""

    change: ChangeKind
    id: str
    task: str
    repo: str
    # For a changed sample, the dotted names of the fields that differ.
    fields: list[str]
    # What a manifest says, if anything.
    reason: str


def diff(old: Frozen, new: Frozen) -> list[SampleChange]:
    """The samples that were added, then those retired, then those changed."""
    before = {sample.id: sample for sample in old.samples}
    after = {sample.id: sample for sample in new.samples}
    reasons = _reasons(old, new)

    def change(kind: ChangeKind, sample: Sample, fields: Sequence[str] = ()) -> SampleChange:
        return SampleChange(
            change=kind,
            id=sample.id,
            task=sample.task.name,
            repo=sample.repo,
            fields=list(fields),
            reason=reasons.get(sample.id, ""),
        )

    changes = [change("added", sample) for sample in new.samples if sample.id not in before]
    changes += [change("retired", sample) for sample in old.samples if sample.id not in after]
    for sample in new.samples:
        if sample.id in before and before[sample.id] != sample:
            changes.append(change("changed", sample, _differing_fields(before[sample.id].row, sample.row)))
    return changes


def diff_tables(old: Frozen, new: Frozen) -> list[Table]:
    """The counts by task, and the samples if any differ."""
    changes = diff(old, new)
    tables = [_counts_table(old, new, changes)]
    if changes:
        rows = [
            (row.change, row.id, row.task, row.repo, ", ".join(row.fields), row.reason) for row in changes
        ]
        tables.append(Table("Samples", ("Change", "Id", "Task", "Repository", "Fields", "Reason"), rows))
    return tables


def _counts_table(old: Frozen, new: Frozen, changes: Sequence[SampleChange]) -> Table:
    old_sizes = Counter(sample.task.name for sample in old.samples)
    new_sizes = Counter(sample.task.name for sample in new.samples)
    rows = []
    for task in sorted(old_sizes.keys() | new_sizes.keys()):
        counts = Counter(row.change for row in changes if row.task == task)
        rows.append(
            (task, old_sizes[task], counts["added"], counts["retired"], counts["changed"], new_sizes[task])
        )
    return Table("Counts", ("Task", old.version.name, "Added", "Retired", "Changed", new.version.name), rows)


def _reasons(old: Frozen, new: Frozen) -> dict[str, str]:
    """Why each sample was corrected or retired, in the versions after `old`. The latest reason counts."""
    versions = lineage(new.version)
    if old.version in versions:
        versions = versions[: versions.index(old.version)]
    reasons: dict[str, str] = {}
    for version in reversed(versions):
        manifest = read_manifest(version.benchmark)
        if manifest:
            reasons.update(manifest.corrected or {})
            reasons.update(manifest.retired or {})
    return reasons


def _differing_fields(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    fields = []
    for key in sorted(old.keys() | new.keys()):
        old_value = old.get(key)
        new_value = new.get(key)
        if isinstance(old_value, dict) and isinstance(new_value, dict):
            fields += [f"{key}.{inner}" for inner in _differing_fields(old_value, new_value)]
        elif key not in old or key not in new or old_value != new_value:
            fields.append(key)
    return fields
