"""A release's members under `eval/` and `reports/`."""

from curation.core.jsonl import lines, pretty
from curation.reports.assessment import Assessment
from curation.reports.leaderboard import LEADERBOARD_JSON, LEADERBOARD_MARKDOWN, Leaderboard
from curation.reports.licences import Licensing, citation, licence_files
from curation.reports.page import report_page
from curation.reports.tables import health_tables, table_to_markdown
from curation.samples.frozen import Frozen
from curation.scoring.run import DETAILS_SUFFIX, SUMMARY_SUFFIX
from curation.workspace.recipe import Recipe

HEALTH = "health.json"
SOURCES = "sources.json"
_FORMAT_VERSION = 1


def title_of(name: str, recipe: Recipe) -> str:
    return str(recipe.section("publish").get("title") or name.replace("_", " ").title().replace("Arb", "arb"))


def result_files(
    frozen: Frozen, recipe: Recipe, name: str, assessed: Assessment, licences: dict[str, Licensing]
) -> dict[str, bytes]:
    runs = {stem + SUMMARY_SUFFIX: run for stem, run in assessed.runs.items()}
    summaries = {source: run.summary() for source, run in runs.items()}
    board, title = Leaderboard.of(summaries, runs, frozen.cautions), title_of(name, recipe)
    sources = {
        repo: {"licenses": sorted(its.ids), "unrecognised_at": its.unrecognised_at}
        for repo, its in licences.items()
    }
    authors = recipe.section("publish").get("authors", [f"{title} contributors"])
    folders = {
        "eval": {source: pretty(summary) for source, summary in summaries.items()}
        | {stem + DETAILS_SUFFIX: lines(run.details) for stem, run in assessed.runs.items()},
        "reports": {
            LEADERBOARD_MARKDOWN: board.to_markdown(),
            LEADERBOARD_JSON: pretty(board.to_json()),
            HEALTH: pretty(assessed.health),
            "health.md": "\n".join(
                ["# Health\n", *(table_to_markdown(table) for table in health_tables(assessed.health))]
            ),
            "index.html": report_page(title, frozen, assessed, board.cautions),
            SOURCES: pretty({"schema_version": _FORMAT_VERSION, "repos": sources}),
            "CITATION.cff": citation(title, frozen.version.name, authors),
            **licence_files(licences),
        },
    }
    return {
        f"{folder}/{frozen.version.name}/{path}": text.encode()
        for folder, files in folders.items()
        for path, text in files.items()
    }
