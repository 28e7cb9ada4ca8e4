"""`arb release`: from a frozen version to a verified bundle."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path

from curation.benchmark import FrozenBenchmark
from curation.checks.validate import require_valid
from curation.core.files import clear_scratch, locked, write_file
from curation.core.progress import progress
from curation.core.threads import in_background
from curation.corpus.build import write_corpus
from curation.corpus.profile import profile_named
from curation.health.assessment import Assessment, assess, with_fair_runs
from curation.release.archive import checksum_path, recorded_digest
from curation.release.bundle import bundle_writer
from curation.release.plan import Plan, has_foreign_corpus, plan_release
from curation.release.stamps import Stamps
from curation.release.timing import with_own_searches_timed
from curation.release.verify import verify
from curation.reports.leaderboard import Leaderboard, read_leaderboard
from curation.reports.licences import survey
from curation.reports.result_files import PAGE, result_files
from curation.workspace.version import DRAFT

# The baselines need it, so the workers load it while they wait for their first job.
_SLOW_TO_LOAD = "scipy.sparse"


@dataclass(frozen=True)
class Release:
    """A finished release."""

    bundle: Path
    sha256: str
    leaderboard: Leaderboard
    was_up_to_date: bool
    # The report, as one HTML file.
    page: Path


def release(benchmark: FrozenBenchmark, *, allow_skips: bool = False) -> Release:
    """Builds a frozen version's results, reports and bundle, unless they are up to date."""
    require_valid(benchmark.samples)
    with locked(benchmark.frozen.version.releases):
        plan = plan_release(benchmark, allow_skips=allow_skips)
        stamps = Stamps(plan.target)
        was_up_to_date = stamps.is_fresh("release", plan.inputs_digest)
        if was_up_to_date:
            _write_corpus_if_stale(plan, stamps)
        else:
            _build(plan, stamps)
        return Release(
            bundle=plan.bundle,
            sha256=recorded_digest(plan.bundle),
            leaderboard=Leaderboard.from_json(read_leaderboard(plan.target.reports)),
            was_up_to_date=was_up_to_date,
            page=plan.target.reports / PAGE,
        )


def _build(plan: Plan, stamps: Stamps) -> None:
    benchmark = plan.benchmark
    benchmark.workers.fork_now(_SLOW_TO_LOAD)
    clear_scratch(plan.target.releases)
    benchmark.corpus.prepare(plan.scorable_refs, benchmark.workers)
    with bundle_writer(plan.target, plan.name) as bundle:
        folder = f"benchmark/{plan.target.name}"
        bundle.add_files({f"{folder}/{path.name}": path.read_bytes() for path in benchmark.frozen.files})
        # The corpus needs no scores, so it is packed while they are worked out.
        with in_background("Packing the bundle", bundle.corpus_steps(benchmark.corpus, plan.refs)):
            assessment = _score_and_check_gates(plan)
            licences = survey(benchmark.corpus.snapshots(plan.scorable_refs), benchmark.finder)
            results = result_files(benchmark, plan.name, assessment, licences)
        bundle.add_files(results)
        stamps.begin("release")
        for name, content in results.items():
            write_file(plan.target.root / name, content)
    _verify_and_write_corpus(plan, stamps)
    _prune_and_stamp(plan, results, stamps)


def _score_and_check_gates(plan: Plan) -> Assessment:
    benchmark = plan.benchmark
    assessment = assess(benchmark, allow_skips=plan.allow_skips)
    assessment.require_gates(benchmark.recipe)
    if benchmark.rules.is_published and benchmark.is_from_original:
        assessment = with_fair_runs(assessment, benchmark, allow_skips=plan.allow_skips)
    # No clock may reach a release whose bytes are meant to repeat.
    may_vary = not plan.is_reproducible or plan.target.name == DRAFT
    if may_vary and any(run.cost for run in assessment.runs.values()):
        assessment = with_own_searches_timed(assessment, benchmark)
    return assessment


def _verify_and_write_corpus(plan: Plan, stamps: Stamps) -> None:
    """Verifies the bundle in a thread while the corpus is written."""
    with progress("Verifying the bundle"), ThreadPoolExecutor(1) as thread:
        # The copied context tells the thread that a progress bar is already showing.
        verification = thread.submit(copy_context().run, verify, plan.bundle)
        _write_corpus_if_stale(plan, stamps)
        verification.result()


def _write_corpus_if_stale(plan: Plan, stamps: Stamps) -> None:
    """Leaves the corpus in the workspace for later evaluations: packed, where whole files are known."""
    if has_foreign_corpus(plan.benchmark.frozen.version) or stamps.is_fresh("corpus", plan.corpus_digest):
        return
    folder = plan.target.corpus
    stamps.begin("corpus")
    clear_scratch(folder)
    corpus = plan.benchmark.corpus
    write_corpus(
        corpus, plan.refs, folder, packed_as=profile_named(corpus.profile) if corpus.has_whole_files else None
    )
    stamps.record("corpus", plan.corpus_digest, [path for path in folder.rglob("*") if path.is_file()])


def _prune_and_stamp(plan: Plan, result_names: Iterable[str], stamps: Stamps) -> None:
    """Deletes what only an earlier release of this version wrote, and stamps what this one did."""
    outputs = [plan.bundle, checksum_path(plan.bundle)]
    outputs += [plan.target.root / name for name in result_names]
    for stale in set(stamps.outputs("release")) - set(outputs):
        stale.unlink(missing_ok=True)
    stamps.record("release", plan.inputs_digest, outputs)
