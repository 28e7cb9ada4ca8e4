"""CI failures that went away when the same commit was run again."""

from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.mining.analysis import ChangeAnalysis
from curation.mining.change import Check, Extra
from curation.mining.miner import Miner, Outcomes, score_evidence
from curation.mining.no_gold.samples import no_gold_sample
from curation.samples.sample import Sample, SnapshotRef
from curation.samples.tasks.abstention import TASK


def _mine(analysis: ChangeAnalysis) -> Outcomes:
    checks = analysis.change.checks
    flaky = [
        red for index, red in enumerate(checks) if any(_clears(red, later) for later in checks[index + 1 :])
    ]
    if not flaky:
        yield analysis.drop(Reason.NO_FLAKY_JOB)
    for red in flaky:
        yield _sample(analysis, red)


def _clears(red: Check, later: Check) -> bool:
    is_same = (later.workflow, later.name, later.commit) == (red.workflow, red.name, red.commit)
    return is_same and later.passed and not red.passed


def _sample(analysis: ChangeAnalysis, red: Check) -> Sample | Drop:
    excerpt = red.read_failure()
    if isinstance(excerpt, Reason):
        return analysis.drop(excerpt)
    repo = analysis.repo
    repo.fetch([red.commit])
    if repo.git.missing_commits([red.commit]):
        return analysis.drop(Reason.FAILING_COMMIT_GONE)
    signals = {
        "merged_as_it_was": (red.commit == analysis.change.head, 0.3),
        "timed_out": (excerpt.kind == "timeout", 0.1),
    }
    return no_gold_sample(
        SnapshotRef(repo.name, red.commit),
        f"job {red.id}",
        source="ci_log",
        text=excerpt.text,
        reason="flaky_ci",
        evidence=score_evidence("passed_on_rerun", 0.5, signals, job=red.url),
        about=analysis.change.metadata(),
    )


FLAKY_CI = Miner(TASK.name, _mine, needs=(Extra.CHECKS,), spans_from_fix=False)
