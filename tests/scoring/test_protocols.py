"""The same rules for every system."""

import hashlib
import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import curation
from curation.repos.finder import RepoFinder
from curation.retrieval.protocol import Ranking
from curation.retrieval.registry import built_in, parse_retriever
from curation.samples.sample import PROVEN, Sample, Span
from curation.scoring.outside import Answer, OutsideRun, score_outside_run
from curation.scoring.rules import FAIR, Rules
from curation.scoring.run import details_row
from tests.support.repos import CUSTOMS, SHOP
from tests.support.samples import read_rows, row, write_rows
from tests.support.snapshots import request_for, snapshot_of

V1 = ("--derived", "work/benchmark/v1")
FILES = {path: text for path, text in SHOP.items() if text}
ELIGIBLE = {
    "ship": {"tests/test_basket.py", "tests/test_shipping.py"},
    "discount": {"shop/basket.py", "shop/prices.py", "shop/shipping.py"},
    "cents": {"shop/prices.py", "shop/shipping.py", "tests/test_basket.py", "tests/test_shipping.py"},
    "customs": {"shop/basket.py", "shop/prices.py", "shop/shipping.py"},
}
NEED_NO_SETTINGS = sorted(built_in().keys() - {"embedding", "rerank", "fusion", "tool"})


@pytest.mark.parametrize(
    "retriever", [*NEED_NO_SETTINGS, "greedy:every_file", "fusion(bm25, greedy:every_file)"]
)
def test_no_ranking_holds_a_given_file_or_one_of_another_role(arb, workspace, retriever):
    Path("greedy.py").write_text("def every_file(request): return list(request.snapshot.files)\n")
    summary = arb(
        "eval", retriever, *V1, "--protocol", "fair", "--details", "d.jsonl", "-j", 1, "--json"
    ).json
    assert summary["protocol"] == "fair"
    for result in read_rows(Path("d.jsonl")):
        assert set(result["top_files"]) <= ELIGIBLE[result["sample_id"]]


def test_every_retriever_is_told_the_eligible_files_and_published_stays_the_default(workspace):
    told = []

    def listen(request):
        told.append(set(request.candidates))
        return request.candidates

    benchmark = curation.load("v1", workspace)
    assert "protocol" not in benchmark.evaluate(listen).summary()
    assert told == [set(FILES)] * 4
    told.clear()
    benchmark.evaluate(listen, protocol="fair")
    assert sorted(map(sorted, told)) == sorted(map(sorted, ELIGIBLE.values()))


class OneSnapshot:
    profile = "published"

    def missing(self, refs):
        return []

    def prepare(self, refs):
        pass

    def snapshots(self, refs):
        return [snapshot_of(FILES)]


PATHS = st.sampled_from([*FILES, "shop/gone.py", "tests/test_gone.py", *(f"docs/{n}.md" for n in range(30))])


@given(st.lists(PATHS | st.builds(Span, PATHS, st.just(1), st.integers(1, 6)), max_size=50))
def test_filtering_a_run_beforehand_does_not_change_its_score(items):
    spans = [{"path": "shop/prices.py", "start_line": 5, "end_line": 6}]
    proven = {"evidence": {"source": PROVEN}}
    sample = Sample(row("s", "comment2context", gold=["shop/prices.py"], gold_spans=spans, metadata=proven))

    def scored(ranked):
        run = OutsideRun({"s": Answer(ranked)})
        settings = {"candidate_filter": "all_files", "rules": Rules(FAIR), "finder": RepoFinder(Path("none"))}
        [details] = score_outside_run(run, [sample], OneSnapshot(), name="x", **settings).details
        return {
            key: value
            for key, value in details.items()
            if key not in ("ranked_files", "paths_not_in_snapshot")
        }

    def is_kept(item):
        path = item if isinstance(item, str) else item.path
        return path.endswith(".py") and path != "shop/basket.py"

    assert scored(items) == scored(list(filter(is_kept, items)))


def test_files_and_chunks_are_filtered_before_any_cut():
    docs = {f"docs/{n}.md": "word " * 2_000 for n in range(25)}
    snapshot = snapshot_of(docs | FILES)
    order = [*docs, "tests/test_shipping.py"]
    ranking = Ranking(order, lambda: ((path, snapshot.files[path].head) for path in order))
    wanted = ("Recall@20", "gold_coverage@8k", "BCY@4000")
    published = details_row(Sample(row()), ranking, snapshot, "all_files", rules=Rules("published"))[
        "metrics"
    ]
    fair = details_row(Sample(row()), ranking, snapshot, "all_files", rules=Rules(FAIR))["metrics"]
    assert [published[name] for name in wanted] == [0, 0, 0]
    assert [fair[name] for name in wanted] == [1, 1, 1]


def test_a_fusion_counts_ranks_among_eligible_files():
    Path("fused_parts.py").write_text(
        "def padded(request): return ['x', 'y', 'a', 'b']\ndef plain(request): return ['b', 'a']\n"
    )
    fusion = parse_retriever("fusion(fused_parts:padded, fused_parts:plain)")
    assert fusion.rank(request_for(FILES, "x", is_eligible={"a", "b"}.__contains__)).files == ["a", "b"]


def test_accuracy_needs_all_gold_and_line_recall_pays_for_each_line():
    long_file = "x = 1\n" * 3_000
    snapshot = snapshot_of({"a.py": long_file, "b.py": "y = 2\n"})
    spans = [{"path": "a.py", "start_line": line, "end_line": line} for line in (2_000, 2_001)]
    sample = row("s", "trace2code", gold=["a.py", "b.py"], gold_spans=spans)

    def metrics(**more):
        ranking = Ranking(["a.py", "b.py"])
        return details_row(Sample(sample | more), ranking, snapshot, "all_files", rules=Rules(FAIR))[
            "metrics"
        ]

    proven = metrics(metadata={"evidence": {"source": PROVEN}})
    assert (proven["Acc@1"], proven["Acc@3"]) == (0, 1)
    assert proven["line_recall@8000_tokens"] == 0.5
    assert "line_recall@8000_tokens" not in metrics()


def test_gold_that_no_ranking_may_hold_is_counted_and_named(arb, workspace, rows):
    rows[1]["gold"]["root_cause_files"].append("README.md")
    samples = write_rows(workspace / "benchmark/v1/samples.jsonl", rows)
    shown = arb("eval", "bm25", *V1, "--protocol", "fair", "--out", "e/bm25_summary.json").out
    assert "1 samples have gold that is given or of another role" in shown
    assert json.loads(Path("e/bm25_summary.json").read_text())["gold_ineligible"] == 1
    result = read_rows(Path("e/bm25_details.jsonl"))[1]
    assert (result["ineligible_gold"], result["metrics"]["Recall@20"]) == (["README.md"], 0.5)
    assert arb("health", samples, "--json").json["gold_ineligible"] == {"discount": ["README.md"]}
    Path("releases/v2").mkdir(parents=True)
    Path("releases/v2/release.toml").write_text('protocol = "fair"\n')
    assert arb("freeze", "v2", samples, "--allow-unaudited", "--json").json["left_out"] == {
        "gold_not_eligible": 1
    }


def test_the_protocols_never_share_a_table_a_comparison_or_a_release(arb, workspace):
    for protocol in ("fair", "published"):
        arb("eval", "bm25", *V1, "--protocol", protocol, "--out", f"e/{protocol}_summary.json")
    arb("report-models", "--eval-dir", "e", "--out", "r.md")
    assert re.findall(r"## overall (.*)", Path("r.md").read_text()) == [
        "(protocol published)",
        "(protocol fair)",
    ]
    assert (
        "by the protocol fair"
        in arb("compare", "e/fair_summary.json", "e/published_summary.json", code=1).err
    )
    Path("e/fair_summary.json").unlink()
    assert (
        "by the protocol fair"
        in arb("compare", "e/fair_details.jsonl", "e/published_summary.json", code=1).err
    )
    details = Path("e/published_details.jsonl").absolute()
    digest = hashlib.sha256(details.read_bytes()).hexdigest()
    (workspace / "releases/v1").mkdir(parents=True)
    (workspace / "releases/v1/release.toml").write_text(
        f'protocol = "fair"\n[[runs]]\nname = "mine"\npath = "{details}"\nsha256 = "{digest}"\n'
    )
    assert "with --protocol fair" in arb("release", "v1", "--root", workspace, code=1).err
    assert "Use fair or published" in arb("eval", "bm25", *V1, "--protocol", "just", code=2).err


@pytest.fixture
def own_roles(repo):
    """A repository whose tests are in `checks/`, and one change to it."""
    repo.commit("Open the shop", SHOP | {"checks/parcels.py": "assert shipping_cost(1) == 4\n"})
    repo.append(
        "Charge a customs fee on parcels", CUSTOMS | {"checks/parcels.py": "assert customs_fee() == 7\n"}
    )
    Path("own.toml").write_text('[roles]\ntest = ["checks/*.py"]\nsource = ["*.py"]\n')
    return repo


def test_roles_travel_with_a_version_and_reach_the_controls(arb, own_roles):
    arb("mine", "acme/shop", "--task", "code2test", "--config", "own.toml", "--out", "c.jsonl", "-j", 1)
    loose = ("eval", "size", "c.jsonl", "--protocol", "fair", "--json")
    assert arb(*loose).json["gold_ineligible"] == 1
    assert arb(*loose, "--config", "own.toml").json["metrics"]["overall"]["MRR"] == 1

    Path("releases/v1").mkdir(parents=True)
    Path("releases/v1/release.toml").write_text("[gates]\nmax_control_mrr = 0.5\n")
    arb("freeze", "v1", "c.jsonl", "--allow-unaudited", "--config", "own.toml")
    Path("repos/acme__shop.toml").write_text('[roles]\ndocs = ["checks/*.py"]\n')
    assert "is 1, over 0.5" in arb("release", "v1", code=1).err
    assert curation.load("v1").evaluate("bm25", protocol="fair").details[0]["top_files"] == [
        "checks/parcels.py"
    ]


def test_controls_that_cannot_reach_any_gold_pass_no_gate(arb, own_roles):
    arb("mine", "acme/shop", "--task", "code2test", "--config", "own.toml", "--out", "c.jsonl", "-j", 1)
    Path("releases/v1").mkdir(parents=True)
    Path("releases/v1/release.toml").write_text('protocol = "published"\n[gates]\nmax_control_mrr = 0.5\n')
    arb("freeze", "v1", "c.jsonl", "--allow-unaudited")
    assert "whose gold all has another role" in arb("health", "v1", code=1).err


def test_a_draft_is_fair_and_keeps_its_roles(arb, own_roles):
    board = arb("draft", "acme/shop", "--config", "own.toml", "-j", 1, "--json").json["leaderboard"]
    # The one test has no name like the source's.
    searching = [result for result in board["rows"] if result["model_label"] != "twin"]
    assert {(result["protocol"], result["MRR"]) for result in searching} == {("fair", 1)}
