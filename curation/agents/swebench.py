"""SWE-bench's task rows out, and its prediction files in."""

from collections.abc import Sequence
from pathlib import Path

from curation.agents.patches import make_patch
from curation.agents.prompts import problem_statement
from curation.core.errors import DataError, some
from curation.core.jsonl import dumps, read_records, write_jsonl
from curation.core.progress import notice
from curation.proving.case import Case
from curation.repos.finder import RepoFinder, folder_name
from curation.samples.sample import Sample


def proven(samples: Sequence[Sample]) -> list[Sample]:
    found = [
        sample
        for sample in samples
        if sample.evidence.get("fail_to_pass") and (sample.fix_commit or sample.patches)
    ]
    if not found:
        raise DataError(
            "none of these samples has tests that prove it", fix="Use the output of `arb reproduce`."
        )
    return found


def instance_id(sample: Sample) -> str:
    """An imported row keeps its id, so that the predictions made for it can be graded."""
    return str(sample.evidence.get("instance_id") or f"{folder_name(sample.repo)}-{sample.id}")


def write_tasks(samples: Sequence[Sample], finder: RepoFinder, out: Path) -> int:
    rows = [_task(sample, Case.of(sample, finder)) for sample in proven(samples)]
    write_jsonl(out, rows)
    return len(rows)


def _task(sample: Sample, case: Case) -> dict[str, str]:
    """A row with SWE-bench's columns."""
    given = case.failing_tree
    return {
        "instance_id": instance_id(sample),
        "repo": sample.repo,
        "base_commit": sample.base_commit,
        "environment_setup_commit": sample.commits[-1],
        "problem_statement": problem_statement(sample),
        "hints_text": "",
        "patch": make_patch(given, case.fixed_tree, keep_ignored=True).decode(),
        "test_patch": make_patch(case.base, given, keep_ignored=True).decode(),
        "FAIL_TO_PASS": dumps(sample.evidence["fail_to_pass"]),
        "PASS_TO_PASS": dumps(sample.evidence.get("pass_to_pass", [])),
        "created_at": sample.metadata.get("created_at", ""),
        "version": "",
    }


def read_predictions(path: Path, samples: Sequence[Sample]) -> dict[str, str]:
    """Patches by sample id, from a list of predictions or a mapping by instance id."""
    ours = {name: sample.id for sample in samples for name in (instance_id(sample), sample.id)}
    patches: dict[str, str] = {}
    unknown = []
    for record in read_records(path):
        rows = {record.value["instance_id"]: record.value} if "instance_id" in record.value else record.value
        for name, row in rows.items():
            if not isinstance(row, dict) or not isinstance(row.get("model_patch", 0), str | None):
                raise DataError("a prediction has instance_id and model_patch", path=path, line=record.line)
            if name not in ours:
                unknown.append(name)
                continue
            patch = row["model_patch"] or ""
            if patches.setdefault(ours[name], patch) != patch:
                raise DataError(f"{name} has two different predictions", path=path, line=record.line)
    if not patches:
        cause = f"predicts only for unknown instances: {some(unknown)}" if unknown else "holds no predictions"
        raise DataError(cause, path=path)
    if unknown:
        notice(f"{path} also predicts for instances that are not among these samples: {some(unknown)}")
    return patches
