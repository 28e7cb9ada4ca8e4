"""What stops a version on its way to the Hub, and who can read it there."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from curation.logs.secrets import find_secrets, loose_pattern
from curation.opening import open_version
from curation.release.hub.visibility import not_known_public
from curation.repos.globs import ignore_matcher
from curation.workspace.manifest import GrowthRecord, Provenance
from curation.workspace.recipe import GrowRepo
from curation.workspace.version import Version
from tests.support.repos import SHOP, RepoBuilder
from tests.support.samples import row, write_rows
from tests.support.server import Reply

TOKEN = "ghp_" + "aB3" * 12
KEY = "-----BEGIN RSA PRIVATE" + " KEY-----\n" + "MIIEowIBAAKCAQEA7x9" * 3 + "\n"
STAGE = ("publish", "v1", "--repo-id", "acme/bench", "--stage", "staged")
RECIPE = Path("releases/v1/release.toml")


def staged_text():
    [bundle] = Path("staged/releases").glob("*/*.tar.zst")
    [table] = Path("staged/packed").glob("*/corpus/files.parquet")
    with zstandard.open(bundle, "rt", errors="replace") as chunks:
        return chunks.read() + "".join(pq.read_table(table)["text"].to_pylist())


def suggested(error):
    return re.search(r"(?ms)^\[publish\.\w+\]$.*", error)[0]


@pytest.fixture
def secrets(arb, repo):
    files = {".env": f"# Ours\nGITHUB_TOKEN={TOKEN}\n", "tests/[keys]/tls.pem": KEY}
    commit = repo.commit("Open", SHOP | files)
    repo.commit("Take the token out", {".env": None})
    write_rows(Path("benchmark/v1/samples.jsonl"), [row(gold=["tests/test_basket.py"], commit=commit)])
    arb("release", "v1", "-j", 1)


def test_secrets_in_old_snapshots_are_accepted_in_one_step(arb, secrets):
    error = arb(*STAGE, code=1).err
    assert "github_token near line 2" in error
    assert TOKEN not in error
    assert not Path("staged").exists()
    RECIPE.write_text(suggested(error))
    arb(*STAGE)
    assert TOKEN in staged_text()


def test_a_file_that_is_left_out_is_in_neither_form_of_the_corpus(arb, secrets):
    RECIPE.write_text(
        '[publish.leave_out]\n"acme/shop" = [".env"]\n[publish.accept_files]\n"acme/shop" = ["*.pem"]'
    )
    assert "Run `arb release v1`" in arb(*STAGE, code=1).err
    arb("release", "v1", "-j", 1)
    arb(*STAGE)
    assert (TOKEN in staged_text(), "PRIVATE KEY" in staged_text()) == (False, True)
    RECIPE.write_text('[publish.leave_out]\n"acme/shop" = ["tests/"]')
    assert "gold of sample s1" in arb("release", "v1", code=1).err
    RECIPE.write_text('[publish.leave_out]\n"acme/Shop" = [".env"]')
    assert "no repository of this version" in arb("release", "v1", code=1).err


@pytest.fixture
def withheld(arb, repo):
    """A v1 that leaves out a file with a plain password. Returns the commit of its sample."""
    commit = repo.commit("Open", SHOP | {"internal/db.yml": "password: hunter2horse\n"})
    RECIPE.parent.mkdir(parents=True)
    RECIPE.write_text('[publish.leave_out]\n"acme/shop" = ["internal/"]')
    arb("freeze", "v1", write_rows(Path("a.jsonl"), [row(commit=commit)]), "--allow-unaudited", "-j", 1)
    return commit


@pytest.mark.parametrize("is_downloaded", [False, True])
def test_a_child_leaves_out_what_its_parent_did(arb, repo, withheld, is_downloaded):
    if is_downloaded:
        arb("release", "v1", "-j", 1)
        shutil.rmtree("releases")
    later = row(
        "s2",
        text="Add up a basket",
        gold=["tests/test_basket.py"],
        commit=repo.commit("More", {"a.py": "A = 1"}),
    )
    arb("freeze", "v2", write_rows(Path("b.jsonl"), [later]), "--parent", "v1", "--allow-unaudited", "-j", 1)
    arb("export", "v2", "--format", "mteb", "--out", "task", "-j", 1)
    arb("export", "v2", "--format", "trec", "--out", "trec", "-j", 1)
    assert not any("hunter2horse" in path.read_text() for path in Path("trec").iterdir())
    arb("release", "v2", "-j", 1)
    arb("publish", "v2", *STAGE[2:])
    assert "hunter2horse" not in staged_text()
    assert "title: Retrieval Benchmark" in Path("staged/reports/v2/CITATION.cff").read_text()


@pytest.mark.parametrize(
    "context",
    [
        {
            "reviewed_patch": [
                {"path": "internal/db.yml", "old_path": "internal/db.yml", "diff": "@@ -1 +1 @@\n+hunter2"}
            ]
        },
        {"failing_tests": [{"test": "test_db", "path": "internal/test_db.py", "text": "assert hunter2"}]},
    ],
)
def test_a_sample_that_quotes_a_left_out_file_stops_publishing(arb, withheld, context):
    quoting = row(
        "s2", text="Add up a basket", gold=["tests/test_basket.py"], commit=withheld, query_context=context
    )
    arb(
        "freeze", "v2", write_rows(Path("b.jsonl"), [quoting]), "--parent", "v1", "--allow-unaudited", "-j", 1
    )
    arb("release", "v2", "-j", 1)
    assert "text of files that are left out: s2 (internal/" in arb("publish", "v2", *STAGE[2:], code=1).err


def test_a_private_repository_that_was_mined_in_vain_keeps_a_dataset_private(workspace, finder, github):
    github.intercept = lambda call: Reply({"private": "payroll" in call.path})
    benchmark = open_version(Version(workspace, "v1"), finder)
    mined = GrowthRecord(
        repos=[GrowRepo(repo="https://github.com/acme/payroll", name="acme/payroll")], added={}
    )
    assert not_known_public(replace(benchmark, provenance=Provenance(growth=mined))) == ["acme/payroll"]


def test_a_folder_that_is_left_out_stays_out_below_one_that_is_kept():
    is_left_out = ignore_matcher(("*", "!/store/**", "secrets/"))
    assert list(filter(is_left_out, ["a.py", "store/a.py", "store/secrets/db.yml"])) == [
        "a.py",
        "store/secrets/db.yml",
    ]


PIECES = [
    TOKEN,
    "password",
    "Bearer ",
    "authorization: ",
    "=",
    ": ",
    '"',
    "x9Kq2LmZ8vB4nR7tW1",
    "https://ada:",
    "@h",
    " ",
    "\n",
]


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_the_quick_pattern_misses_no_secret(text):
    is_suspect = pc.any(pc.match_substring_regex(pa.array(text.split("\n")), loose_pattern())).as_py()
    assert is_suspect or not find_secrets(text)


def test_a_draft_of_one_folder_does_not_ship_the_others(arb, tmp_path):
    mono = RepoBuilder(tmp_path / "mono")
    own = {f"store/{path}": text for path, text in SHOP.items()}
    mono.commit("Open", own | {"LICENSE": SHOP["LICENSE"], "payroll/wages.py": "PLANTED = 1"})
    dearer = {
        path: own[path].replace("4", "5")
        for path in ("store/shop/shipping.py", "store/tests/test_shipping.py")
    }
    mono.commit("Charge more for each kilogram of a parcel that is sent abroad", dearer)
    arb("draft", mono.path / "store", "--task", "code2test", "-j", 1)
    stage = ("publish", "draft", *STAGE[2:])
    error = arb(*stage, code=1).err
    assert "payroll/wages.py" in error
    with Path("releases/draft/release.toml").open("a") as recipe:
        recipe.write(f"\n{suggested(error)}")
    arb("release", "draft", "-j", 1)
    arb(*stage)
    assert ("PLANTED" in staged_text(), "shipping_cost" in staged_text()) == (False, True)


@pytest.mark.parametrize(
    ("about", "has_commits", "is_private"),
    [
        ({"private": False}, True, False),
        ({"private": False}, False, True),
        ({"private": True}, True, True),
        (None, True, True),
    ],
    ids=["public", "commits of its own", "private", "unknown"],
)
def test_a_dataset_is_public_only_if_its_repositories_are(
    arb, bundle, empty_hub, github, about, has_commits, is_private
):
    def answer(call):
        is_there = has_commits if "/git/commits/" in call.path else about
        return Reply(about) if is_there else Reply({"message": "Not Found"}, 404)

    github.intercept = answer
    publish = ("publish", "v1", "--root", "work", "--repo-id", "acme/bench")
    told = arb(*publish).err
    assert (empty_hub.private, "acme/shop is not known to be public" in told) == (is_private, is_private)


def test_nothing_unknown_joins_a_public_dataset_unasked(arb, bundle, empty_hub):
    empty_hub.exists = True
    empty_hub.add_commit({})
    publish = ("publish", "v1", "--root", "work", "--repo-id", "acme/bench")
    assert "pass --public" in arb(*publish, code=1).err
    assert not empty_hub.files
    arb(*publish, "--public")
    assert "README.md" in empty_hub.files


def test_a_stored_run_that_quotes_a_key_is_refused(arb, bundle):
    arb("eval", "bm25", "v1", "--root", "work", "--out", "old_summary.json")
    first, *rest = map(json.loads, Path("old_details.jsonl").read_text().splitlines())
    write_rows(Path("old_details.jsonl"), [first | {"failure": f"401 for {TOKEN}"}, *rest])
    assert (
        "line 1 of old_details.jsonl"
        in arb(*STAGE, "--root", "work", "--entry", "old_summary.json", code=1).err
    )
