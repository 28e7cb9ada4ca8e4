"""A fair release with roles and tags, as arb stored it. Like those of `tests/fixtures`, its files never change."""

import shutil
from pathlib import Path

from curation.core.records import read_checked
from curation.health.report import Health
from curation.reports.leaderboard import Leaderboard, read_leaderboard
from curation.reports.leaderboard_tables import tables
from curation.samples.frozen import frozen_roles, load_frozen
from curation.scoring.recipe_names import load_checked_recipe
from curation.scoring.run import read_run
from curation.workspace.version import Version


def test_its_manifest_recipe_results_and_reports_open(arb):
    shutil.copytree(Path(__file__).parent / "stored_fair_release", ".", dirs_exist_ok=True)
    version = Version(Path(), "v1")
    provenance = load_frozen(version).provenance
    assert provenance.shortcuts["hard"] == []
    assert frozen_roles(provenance)["acme/shop"]("checks/a.py") == "test"
    recipe = load_checked_recipe(version)
    assert (recipe.protocol, recipe.balance.max_shortcut_share) == ("fair", {"hot": 0.5})
    assert read_run(version.eval / "bm25_summary.json").protocol == "fair"
    assert (
        read_checked(Health, "health", version.reports / "health.json").tasks["overall"].shortcuts.hard == 1
    )
    titles = [table.title for table in tables(Leaderboard.from_json(read_leaderboard(version.reports)))]
    assert "overall (protocol fair, hard samples)" in titles
    score = ("score", "eval/v1/bm25_details.jsonl", "--derived", "benchmark/v1")
    assert arb(*score, "--json").json["evaluated"] == 6
    assert "leaves out 1 samples that no shortcut answers" in arb(*score, "--slice", "hard", code=1).err
