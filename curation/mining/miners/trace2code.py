"""Failures: CI jobs that went from red to green, and a shortlist of changes for `arb reproduce` to run."""

from collections.abc import Sequence
from dataclasses import replace

import zstandard

from curation.checks.gates import Drop
from curation.languages.roles import Role
from curation.logs.excerpt import excerpt_stream
from curation.mining.change import Check
from curation.mining.miner import Miner, Outcomes, Reading, base_paths, score_evidence
from curation.repos.commits import merge_base
from curation.repos.diffs import changed_files
from curation.samples.sample import SHORTLISTED, Sample
from curation.samples.tasks.trace2code import TASK


def mine(reading: Reading) -> Outcomes:
    if unfit := reading.unfit():
        yield unfit
        return
    for check in reading.change.checks:
        if not check.passed:
            outcome = _from_ci(reading, check)
            yield (
                replace(outcome, about=outcome.about | {"job": check.url})
                if isinstance(outcome, Drop)
                else outcome
            )
    yield _shortlist(reading)


def _shortlist(reading: Reading) -> Sample | Drop:
    tests = [file for file in reading.files(Role.TEST, Role.FIXTURE) if file.status != "D"]
    if reading.files(Role.SOURCE) and not tests:
        return reading.drop("no_test_change")
    if unchanged := reading.no_source_edit():
        return unchanged
    sources = reading.edited(Role.SOURCE)
    if not sources:
        return reading.drop("gold_not_at_base", "only new source files have code changes")
    query = {"failure_excerpt": "", "command": "", "run_strategy": "", "source_type": ""}
    gold = {"root_cause_files": base_paths(sources), "related_tests": base_paths(tests)}
    signals = {
        "small_change": (len(sources) <= 2, 0.1),
        "no_new_source_file": (all(file.status != "A" for file in reading.files(Role.SOURCE)), 0.1),
        "called_a_fix": ("fix" in reading.title.lower(), 0.05),
    }
    return reading.sample(
        TASK.name, query, gold, score_evidence(SHORTLISTED, 0.1, signals, title=reading.title)
    )


def _from_ci(reading: Reading, red: Check) -> Sample | Drop:
    """The base is the red commit, since that is the code that failed."""
    attempts = [
        check for check in reading.change.checks if (check.workflow, check.name) == (red.workflow, red.name)
    ]
    green = _turning_point(reading, red, attempts)
    if isinstance(green, Drop):
        return green
    if red.log is None:
        return reading.drop(red.no_log)
    with red.log.open("rb") as packed:
        excerpt = excerpt_stream(zstandard.ZstdDecompressor().stream_reader(packed))
    if excerpt is None:
        return reading.drop("no_test_failure")
    repository = reading.site.repository
    reading.site.fetch([red.commit, green.commit])
    if repository.missing_commits([red.commit, green.commit]):
        return reading.drop("failing_commit_gone")
    if len({merge_base(repository, check.commit, reading.change.base) for check in (red, green)}) > 1:
        return reading.drop("green_after_rebase", "changes from upstream may be what turned the job green")
    [files] = changed_files(repository, [(red.commit, green.commit)])
    fix = Reading(replace(reading.change, base=red.commit, fix=green.commit, files=files), reading.site)
    sources, tests = fix.edited(Role.SOURCE), fix.edited(Role.TEST)
    if not sources or len(sources) > TASK.max_gold:
        return reading.drop(
            "too_many_gold" if sources else "fixed_outside_source", f"{len(sources)} source files"
        )
    query = {
        "failure_excerpt": excerpt.text,
        "source": "github_actions",
        "check_name": red.name,
        "test_names": list(excerpt.test_names),
        "trace_paths": list(excerpt.trace_paths),
    }
    signals = {"tests_untouched": (not tests, 0.25), "one_file": (len(sources) == 1, 0.15)}
    evidence = score_evidence("ci_red_to_green", 0.35, signals, failure_kind=excerpt.kind, job=red.url)
    gold = {"root_cause_files": base_paths(sources), "related_tests": base_paths(tests)}
    return fix.sample(TASK.name, query, gold, evidence, key=f"job {red.id}")


def _turning_point(reading: Reading, red: Check, attempts: Sequence[Check]) -> Check | Drop:
    """The job's next result, if that is a pass on another commit."""
    if any(check.passed and check.commit == red.commit for check in attempts):
        return reading.drop("flaky", "the same commit also passed")
    following = attempts[attempts.index(red) + 1 :]
    if not any(check.passed for check in following):
        return reading.drop("never_green")
    return following[0] if following[0].passed else reading.drop("still_red", "a later failure stands for it")


MINER = Miner(TASK.name, mine, wants=("checks",))
