"""Every command sees a version alike: by any of its names, with its own roles, protocol and profile."""

import json
import re
import shutil
from pathlib import Path

import pytest

import curation
from curation.audit.evidence import gather_evidence
from curation.languages.file_kinds import Role
from curation.opening import open_samples
from curation.repos.finder import RepoFinder
from tests.support.repos import SHOP, feature_history
from tests.support.samples import row, write_rows

FIXTURES = Path(__file__).parent / "fixtures"
PUBLISHED = ("published", "published")


def conditions(summary):
    return summary.get("protocol", "published"), summary["profile"]


def recipe(version, text):
    Path("releases", version).mkdir(parents=True, exist_ok=True)
    Path("releases", version, "release.toml").write_text(text)


@pytest.fixture
def freeze(arb, rows):
    def call(version="v1", *flags, chosen=rows):
        arb("freeze", version, write_rows(Path("c.jsonl"), chosen), "--allow-unaudited", "-j", 1, *flags)

    return call


def test_a_name_a_folder_and_a_file_serve_alike(arb, freeze):
    freeze("v1.1", "--root", "w")
    # A folder of that name that holds no samples is not what was meant.
    Path("v1.1").mkdir()
    ways = [
        ["v1.1", "--root", "w"],
        ["--derived", "V1_1", "--root", "w"],
        ["w/benchmark/v1_1"],
        ["w/benchmark/v1_1/samples.jsonl"],
    ]
    summaries = [arb("eval", "bm25", *way, "--json").json for way in ways]
    assert summaries[0]["evaluated"] == 4
    assert summaries == [summaries[0]] * 4


@pytest.mark.parametrize(
    "command",
    [
        ("validate",),
        ("health", "-j", 1),
        ("eval-baseline",),
        ("build-corpus", "--out", "corpus"),
        ("export", "--format", "trec", "--out", "trec"),
        ("audit", "export", "--out", "sheet.csv"),
        ("audit", "status", "--log", "log.jsonl"),
        ("audit", "spot-check", "--out", "spot.jsonl"),
        ("seal", "ship", "--out", "sealed"),
        ("reproduce", "--out", "proven.jsonl", "--no-sandbox"),
    ],
    ids=lambda command: " ".join(map(str, command[:2])),
)
def test_each_command_takes_a_versions_name(arb, freeze, command):
    freeze("v1", "--root", "w")
    arb(*command, "v1", "--root", "w")
    assert "This workspace has v1" in arb(*command, "v9", "--root", "w", code=1).err


def test_eval_and_score_keep_to_a_repository_or_a_task(arb, freeze, rows):
    freeze()
    run = write_rows(
        Path("run.jsonl"), [{"sample_id": each["id"], "ranked_files": ["shop/prices.py"]} for each in rows]
    )
    for command in (("eval", "bm25"), ("score", run)):
        summary = arb(*command, "v1", "--task", "trace2code", "--repo", "acme/shop", "--json").json
        assert (summary["evaluated"], summary["tasks"]) == (2, ["trace2code"])
        assert "It has acme/shop" in arb(*command, "v1", "--repo", "acme/other", code=2).err


def test_audit_import_takes_several_files(arb, rows):
    files = [write_rows(Path(f"{number}.jsonl"), [each]) for number, each in enumerate(rows)]
    Path("sheet.csv").write_text("sample_id,verdict\n" + "".join(f"{each['id']},valid\n" for each in rows))
    assert arb("audit", "import", *files, "sheet.csv", "--log", "log.jsonl", "--json").json["added"] == 4


def test_loose_samples_and_new_versions_are_fair_and_whole(arb, freeze):
    freeze()
    arb("release", "v1", "-j", 1)
    summaries = [
        arb("eval", "bm25", "c.jsonl", "--json").json,
        arb("score", "eval/v1/bm25_details.jsonl", "v1", "--json").json,
        json.loads(Path("eval/v1/bm25_summary.json").read_text()),
        curation.load("v1").evaluate("bm25").summary(),
    ]
    assert list(map(conditions, summaries)) == [("fair", "syntax")] * 4
    assert conditions(arb("eval-baseline", "c.jsonl", "--out", "o_summary.json").json) == PUBLISHED


def test_a_version_carries_its_conditions_without_its_recipe_and_hands_them_on(arb, freeze, rows):
    recipe("v1", 'protocol = "published"\nprofile = "published"\n')
    freeze(chosen=rows[:2])
    shutil.rmtree("releases")
    freeze("v2", "--parent", "v1", chosen=rows[2:])
    assert [conditions(arb("eval", "bm25", each, "--json").json) for each in ("v1", "v2")] == [PUBLISHED] * 2
    assert conditions(
        arb("eval", "bm25", "v1", "--protocol", "fair", "--profile", "syntax", "--json").json
    ) == ("fair", "syntax")


def test_a_frozen_draft_keeps_the_drafts_conditions(arb, repo):
    feature_history(repo)
    arb("draft", "acme/shop", "--profile", "published", "--task", "code2test", "-j", 1)
    arb("freeze", "v1", "draft", "--allow-unaudited", "-j", 1)
    assert conditions(arb("eval", "bm25", "v1", "--json").json) == ("fair", "published")
    arb("draft", "acme/shop", "--task", "code2test", "-j", 1)
    assert conditions(arb("eval", "bm25", "draft", "--json").json) == ("fair", "syntax")


def test_a_version_that_was_released_under_the_old_defaults_is_scored_as_it_was(arb):
    shutil.copytree(FIXTURES / "format_1", ".", dirs_exist_ok=True)
    then = json.loads(Path("eval/v1/bm25_summary.json").read_text())["metrics"]["overall"]
    now = arb("eval", "bm25", "v1", "--json").json
    assert conditions(now) == PUBLISHED
    assert now["metrics"]["overall"].items() >= then.items()


def test_a_descendant_of_the_original_stays_published_with_the_fair_table_beside(arb, freeze, rows):
    write_rows(Path("benchmark/v1/samples.jsonl"), rows[:2])
    freeze("v2", "--parent", "v1", chosen=rows[2:])
    shutil.rmtree("benchmark/v1")
    recipe("v2", 'baselines = ["hybrid", "bm25"]\n')
    board = arb("release", "v2", "-j", 1, "--json").json["leaderboard"]
    overall = [(each["model"], each.get("advantages")) for each in board["rows"] if each["task"] == "overall"]
    assert overall == [("bm25", None), ("hybrid", ["was told the task", "read history"])]
    fair = {each["model"]: each["MRR"] for each in board["fair_rows"] if each["task"] == "overall"}
    assert (
        fair["bm25"]
        == arb("eval", "bm25", "v2", "--protocol", "fair", "--json").json["metrics"]["overall"]["MRR"]
    )
    titles = re.findall(r"(?m)^## overall.*", Path("reports/v2/model_leaderboard.md").read_text())
    assert titles == ["## overall (protocol published)", "## overall (protocol fair)"]


@pytest.mark.parametrize(
    ("version", "pattern", "tests"),
    [
        ("", "checks/*.py", ["checks/a.py", "checks/deep/b.py"]),
        ("schema_version = 1", "a.py", []),
        ("schema_version = 2", "checks/*.py", ["checks/a.py"]),
        ("schema_version = 2", "checks/**/*.py", ["checks/a.py", "checks/deep/b.py"]),
        ("schema_version = 2", "deep/", ["checks/deep/b.py"]),
    ],
)
def test_patterns_of_roles_keep_their_meaning_once_frozen(freeze, version, pattern, tests):
    Path("shop.toml").write_text(f'{version}\n[roles]\ntest = ["{pattern}"]\n')
    freeze("v1", "--config", "shop.toml")
    roles = curation.load("v1").rules.roles_in("acme/shop")
    assert roles.having([Role.TEST], ["checks/a.py", "checks/deep/b.py", "shop/b.py"]) == tests


def test_a_queues_audit_pages_have_the_roles_that_freeze_will_use(arb, repo):
    base = repo.commit("Open the shop", SHOP | {"checks/weight.py": "def check_shipping_weight(): ...\n"})
    Path("shop.toml").write_text('[roles]\ntest = ["checks/*.py"]\n')
    old = write_rows(Path("old.jsonl"), [row("old", commit=base)])
    arb("freeze", "v1", old, "--allow-unaudited", "--config", "shop.toml", "-j", 1)
    queue = write_rows(Path("work/v2/queue.jsonl"), [row("new", text="Heavy parcels cost more", commit=base)])
    Path("work/v2/status.json").write_text('{"parent": "v1"}')
    [evidence] = gather_evidence(open_samples([queue], Path(), RepoFinder.configured()))
    assert "checks/weight.py" in [slot.path for slot in evidence.slots]
