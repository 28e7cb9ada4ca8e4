"""SWE-bench's task rows out, and its prediction files in."""

from collections.abc import Sequence
from pathlib import Path

from curation.agents.patches import make_patch
from curation.agents.prompts import problem_statement
from curation.benchmark import Benchmark
from curation.core.errors import DataError, some
from curation.core.jsonl import dumps, read_records, write_jsonl
from curation.core.progress import notice, progress
from curation.environments.failures import first_cause
from curation.proving.case import Case
from curation.proving.required_tests import TestLists, required_tests
from curation.proving.testbed import CannotRunError
from curation.samples.sample import Sample
from curation.sandbox.process import SandboxOptions, require_bubblewrap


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


def write_tasks(benchmark: Benchmark, options: SandboxOptions, out: Path) -> int:
    """Runs the whole test files of each sample that does not record its pass-to-pass tests."""
    samples = proven(benchmark.samples)
    if options.isolated and not all("pass_to_pass" in sample.evidence for sample in samples):
        require_bubblewrap()
    jobs = ((sample, Case.of(sample, benchmark.finder), options) for sample in samples)
    rows = {}
    with progress("Finding the tests that must keep passing", len(samples)) as advance:
        for sample_id, row in benchmark.workers.map(_row_or_cause, jobs):
            advance(1)
            if isinstance(row, str):
                notice(f"{sample_id} is left out, since its tests do not pass with its own fix here: {row}")
            else:
                rows[sample_id] = row
    if not rows:
        raise DataError("the tests of none of these samples can be run here")
    write_jsonl(out, (rows[sample.id] for sample in samples if sample.id in rows))
    return len(rows)


def _row_or_cause(job: tuple[Sample, Case, SandboxOptions]) -> tuple[str, dict[str, str] | str]:
    sample, case, options = job
    if "pass_to_pass" in sample.evidence:
        tests = TestLists(sample.evidence["fail_to_pass"], sample.evidence["pass_to_pass"])
        return sample.id, _task(sample, case, tests)
    try:
        with required_tests(sample, case, options) as required:
            return sample.id, _task(sample, case, required.lists())
    except CannotRunError as error:
        return sample.id, first_cause(error.detail).partition("\n")[0]


def _task(sample: Sample, case: Case, tests: TestLists) -> dict[str, str]:
    """A row with SWE-bench's columns."""
    given = case.failing_tree
    return {
        "instance_id": sample.instance_id,
        "repo": sample.repo,
        "base_commit": sample.base_commit,
        "environment_setup_commit": sample.commits[-1],
        "problem_statement": problem_statement(sample),
        "hints_text": "",
        "patch": make_patch(given, case.fixed_tree, keep_ignored=True).decode(),
        "test_patch": make_patch(case.base, given, keep_ignored=True).decode(),
        "FAIL_TO_PASS": dumps(tests.fail_to_pass),
        "PASS_TO_PASS": dumps(tests.pass_to_pass),
        "created_at": sample.metadata.get("created_at", ""),
        "version": "",
    }


def read_predictions(path: Path, samples: Sequence[Sample]) -> dict[str, str]:
    """Patches by sample id, from a list of predictions or a mapping by instance id."""
    ours = {name: sample.id for sample in samples for name in (sample.instance_id, sample.id)}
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
