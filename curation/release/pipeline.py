"""`arb release`: from a frozen version to a verified bundle."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from curation.checks.validate import require_valid
from curation.core.executor import Workers
from curation.core.files import clear_scratch, locked, write_file
from curation.core.progress import progress
from curation.corpus.build import write_corpus
from curation.health.assessment import assess
from curation.release.archive import checksum_path, recorded_digest
from curation.release.bundle import write_bundle
from curation.release.plan import Plan, has_foreign_corpus, plan_release
from curation.release.stamps import Stamps
from curation.release.verify import verify
from curation.reports.leaderboard import Leaderboard, read_leaderboard
from curation.reports.licences import survey
from curation.reports.result_files import PAGE, result_files
from curation.repos.finder import RepoFinder
from curation.samples.frozen import load_frozen
from curation.scoring.recipe_names import load_checked_recipe
from curation.workspace.version import Version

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


def release(version: Version, finder: RepoFinder, workers: Workers, *, allow_skips: bool = False) -> Release:
    """Build a frozen version's results, reports and bundle, unless they are up to date."""
    if not version.bundles():
        # The workers are sure to be needed, and checking the samples leaves their cores idle.
        workers.start_as_copies(_SLOW_TO_LOAD)
    frozen = load_frozen(version)
    recipe = load_checked_recipe(version)
    require_valid(frozen.samples)
    with locked(version.releases):
        plan = plan_release(frozen, recipe, finder, allow_skips=allow_skips)
        stamps = Stamps(plan.target)
        was_up_to_date = stamps.is_fresh("release", plan.inputs_digest)
        if was_up_to_date:
            _keep_corpus(plan, stamps)
        else:
            workers.start_as_copies(_SLOW_TO_LOAD)
            stamps.claim("release")
            clear_scratch(plan.target.releases)
            plan.corpus.prepare(plan.scorable_refs, workers)
            results = _score_and_pack(plan, workers)
            _verify_and_keep_corpus(plan, stamps)
            _record_outputs(plan, results, stamps)
        return Release(
            bundle=plan.bundle,
            sha256=recorded_digest(plan.bundle),
            leaderboard=Leaderboard.from_json(read_leaderboard(plan.target.reports)),
            was_up_to_date=was_up_to_date,
            page=plan.target.reports / PAGE,
        )


def _score_and_report(plan: Plan, workers: Workers) -> dict[str, bytes]:
    """Run the baselines and the controls, and check the health gates. Writes and returns eval/ and reports/."""
    assessment = assess(
        plan.frozen.samples,
        plan.recipe,
        plan.corpus,
        provenance=plan.frozen.provenance,
        finder=plan.finder,
        workers=workers,
        without_history=plan.without_history,
        allow_skips=plan.allow_skips,
    )
    assessment.require_gates(plan.recipe)
    licences = survey(plan.corpus.snapshots(plan.scorable_refs), plan.finder)
    results = result_files(
        plan.frozen, plan.recipe, bundle_name=plan.name, assessment=assessment, licences=licences
    )
    for name, content in results.items():
        write_file(plan.target.root / name, content)
    return results


def _score_and_pack(plan: Plan, workers: Workers) -> Mapping[str, bytes]:
    """The corpus needs no scores, so it is packed while they are worked out. Returns the result files."""
    files = {f"benchmark/{plan.target.name}/{path.name}": path.read_bytes() for path in plan.frozen.files}
    score = partial(_score_and_report, plan, workers)
    return write_bundle(
        plan.target, plan.name, files=files, corpus=plan.corpus, refs=plan.refs, make_files=score
    )


def _verify_and_keep_corpus(plan: Plan, stamps: Stamps) -> None:
    """Neither needs the other, so the bundle is verified in a thread while the corpus is written."""
    with progress("Verifying the bundle"), ThreadPoolExecutor(1) as thread:
        # The copied context tells the thread that a progress bar is already showing.
        verification = thread.submit(copy_context().run, verify, plan.bundle)
        _keep_corpus(plan, stamps)
        verification.result()


def _keep_corpus(plan: Plan, stamps: Stamps) -> None:
    """Leave the corpus in the workspace for later evaluations: packed, where whole files are known."""
    if has_foreign_corpus(plan.frozen.version) or stamps.is_fresh("corpus", plan.corpus_digest):
        return
    folder = plan.target.corpus
    stamps.claim("corpus")
    clear_scratch(folder)
    write_corpus(
        plan.corpus, plan.refs, folder, packed_as=plan.profile if plan.corpus.has_whole_files else None
    )
    stamps.record("corpus", plan.corpus_digest, [path for path in folder.rglob("*") if path.is_file()])


def _record_outputs(plan: Plan, result_names: Iterable[str], stamps: Stamps) -> None:
    """Stamp what was written, and delete what only an earlier release of this version wrote."""
    outputs = [plan.bundle, checksum_path(plan.bundle)]
    outputs += [plan.target.root / name for name in result_names]
    for stale in set(stamps.outputs("release")) - set(outputs):
        stale.unlink(missing_ok=True)
    stamps.record("release", plan.inputs_digest, outputs)
