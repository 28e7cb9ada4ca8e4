"""A release's members under `eval/` and `reports/`."""

from collections.abc import Mapping

from curation.benchmark import FrozenBenchmark
from curation.core.jsonl import lines, pretty
from curation.core.records import to_json
from curation.health.assessment import Assessment
from curation.reports import markdown
from curation.reports.leaderboard import LEADERBOARD_JSON, LEADERBOARD_MARKDOWN, Leaderboard
from curation.reports.leaderboard_tables import as_markdown
from curation.reports.licences import CITATION, Licensing, citation, licence_files, sources_of
from curation.reports.page import report_page
from curation.reports.tables import health_tables
from curation.scoring.rules import PUBLISHED
from curation.scoring.run import DETAILS_SUFFIX, OVERALL, SUMMARY_SUFFIX
from curation.scoring.slices import PROVEN, proven_ids
from curation.scoring.tagging import HARD
from curation.workspace.recipe import PUBLISHED_NAME
from curation.workspace.sources import SOURCES
from curation.workspace.version import DRAFT, HEALTH

PAGE = "index.html"


def title_of(bundle_name: str, benchmark: FrozenBenchmark) -> str:
    """The recipe's title, or one made from the bundle's name. Only the original's line goes by the original's."""
    if bundle_name == PUBLISHED_NAME and not benchmark.recipe.name and not benchmark.is_from_original:
        bundle_name = "retrieval_benchmark"
    return benchmark.recipe.publish.title or bundle_name.replace("_", " ").title().replace("Arb", "arb")


def result_files(
    benchmark: FrozenBenchmark, bundle_name: str, assessment: Assessment, licences: Mapping[str, Licensing]
) -> dict[str, bytes]:
    """Returns each file's content, by its path from the workspace's root."""
    frozen = benchmark.frozen
    recipe = benchmark.recipe
    title = title_of(bundle_name, benchmark)
    authors = recipe.publish.authors or [f"{title} contributors"]
    runs = {stem + SUMMARY_SUFFIX: run for stem, run in assessment.runs.items()}
    cautions = list(frozen.cautions)
    if frozen.version.name == DRAFT and (gap := assessment.health.tasks[OVERALL].detectable_difference):
        cautions.append(
            f"These {len(benchmark)} samples can show a difference in MRR of {gap:.2f}. A smaller one may go unseen."
        )
    if benchmark.protocol != PUBLISHED:
        cautions += benchmark.hard.cautions
    fair_runs = {stem + SUMMARY_SUFFIX: run for stem, run in assessment.fair_runs.items()}
    leaderboard = Leaderboard.of(runs, cautions).beside(fair_runs)
    if benchmark.protocol != PUBLISHED:
        leaderboard = leaderboard.with_slice(runs, HARD, benchmark.hard.ids)
    if 0 < len(proven := proven_ids(benchmark.samples)) < len(benchmark):
        leaderboard = leaderboard.with_slice(runs, PROVEN, proven)
    health_sections = [markdown.section(table) for table in health_tables(assessment.health)]

    results = {name: pretty(run.summary()) for name, run in runs.items()}
    results |= {stem + DETAILS_SUFFIX: lines(run.details) for stem, run in assessment.runs.items()}
    reports = {
        LEADERBOARD_MARKDOWN: as_markdown(leaderboard),
        LEADERBOARD_JSON: pretty(leaderboard.to_json()),
        HEALTH: pretty(to_json(assessment.health)),
        "health.md": "\n".join(["# Health\n", *health_sections]),
        PAGE: report_page(title, benchmark, assessment, leaderboard.cautions),
        SOURCES: pretty(to_json(sources_of(licences, benchmark.recipe.publish.leave_out))),
        CITATION: citation(title, frozen.version.name, authors),
        **licence_files(licences),
    }
    version = frozen.version.name
    files = {f"eval/{version}/{name}": text.encode() for name, text in results.items()}
    files |= {f"reports/{version}/{name}": text.encode() for name, text in reports.items()}
    return files
