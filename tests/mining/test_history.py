from pathlib import Path

import pytest

from tests.support.repos import CUSTOMS, CUSTOMS_TEST, SHOP, feature_history

TITLE = "Charge a customs fee on parcels sent abroad"
BOTH = CUSTOMS | CUSTOMS_TEST


def test_a_squashed_change_becomes_a_strictly_valid_sample(arb, shop, mine):
    base = shop.head
    body = "* Parcels to other countries pay more.\n\nSigned-off-by: Ada <ada@example.org>"
    source = SHOP["shop/shipping.py"].replace("* 4", "* 4 + customs_fee()")
    fix = shop.commit(
        f"{TITLE} (#12)\n\n{body}",
        {"shop/shipping.py": source} | {k: SHOP[k] + v for k, v in CUSTOMS_TEST.items()},
    )
    [row] = mine().kept
    assert (row["base_commit"], row["gold"]["fix_commit"], row["metadata"]["pr"]) == (base, fix, 12)
    assert row["query"]["pr_title"] == TITLE
    assert row["query"]["pr_body"] == "* Parcels to other countries pay more."
    assert row["gold"]["related_tests"] == ["tests/test_shipping.py"]
    assert row["gold"]["root_cause_symbols"] == ["shipping_cost"]
    assert [(span["start_line"], span["end_line"]) for span in row["gold"]["gold_spans"]] == [(5, 5)]
    assert arb("validate", "--strict", "out.jsonl").json[0]["gold_checked"] == 1
    first = Path("out.jsonl").read_bytes()
    mine()
    assert Path("out.jsonl").read_bytes() == first


@pytest.mark.parametrize(
    ("message", "number"),
    [
        (f"Merge pull request #7 from ada/customs\n\n{TITLE}", 7),
        (f"Merge acme/shop#7: {TITLE}", 7),
        (f"Merge #7\n\n{TITLE} r=bob a=ada", 7),
        (f"Merge branch 'customs' into 'main'\n\n{TITLE}\n\nSee merge request acme/shop!7", 7),
        ("Merge branch 'customs'", None),
    ],
)
def test_a_merge_is_one_change_against_its_first_parent(shop, mine, message, number):
    shop.git("switch", "-c", "customs")
    shop.append(TITLE, CUSTOMS)
    shop.append("Cover the fee", CUSTOMS_TEST)
    shop.git("switch", "main")
    base = shop.append("Meanwhile", {"shop/basket.py": "\nLIMIT = 9\n"})
    shop.merge("customs", message)
    [row] = mine().kept
    assert (row["base_commit"], row["query"]["pr_title"], row["metadata"].get("pr")) == (base, TITLE, number)
    assert row["query"]["implementation_files"] == ["shop/shipping.py"]


def test_pull_requests_on_a_maintenance_branch_are_found_one_by_one(shop, mine):
    shop.git("switch", "-c", "stable")
    base = shop.append("Limit baskets (#1)", {"shop/basket.py": "\nLIMIT = 9\n"})
    shop.append(f"{TITLE} (#2)", BOTH)
    shop.git("switch", "main")
    shop.merge("stable", "Merge branch 'stable'")
    assert [(row["base_commit"], row["metadata"]["pr"]) for row in mine().kept] == [(base, 2)]


@pytest.mark.parametrize(
    ("message", "additions", "reason"),
    [
        (f'Revert "{TITLE}"', BOTH, "revert"),
        (f"{TITLE}\n\n(cherry picked from commit abc)", BOTH, "backport"),
        ("Fix clippy warnings in the shipping module", BOTH, "housekeeping"),
        ("Fix it", BOTH, "too_little_text"),
        ("Fixed issue 138 again, and some refactoring for better clarity", BOTH, "too_little_text"),
        (f"{TITLE}, see test_shipping.py", BOTH, "gold_in_query"),
        (TITLE, {"README.md": "More\n"}, "docs_only"),
        (TITLE, {"shop/shipping.py": "# A remark\n"} | CUSTOMS_TEST, "docs_only"),
        (TITLE, CUSTOMS, "no_existing_test"),
        (TITLE, CUSTOMS_TEST, "no_source_change"),
        (TITLE, CUSTOMS | {"tests/test_shipping.py": "import os\n"}, "trivial_test_change"),
        (TITLE, {}, "empty_change"),
    ],
)
def test_each_gate_names_its_reason(shop, mine, message, additions, reason):
    shop.append(message, additions)
    mined = mine()
    assert (mined.kept, mined.reasons) == ([], [reason])


def test_a_squash_that_undoes_one_of_its_own_commits_is_no_revert(shop, mine):
    shop.append(f"{TITLE} (#3)\n\n* Try a flat rate\n\n* Undo that\n\nThis reverts commit abc1234.", BOTH)
    assert mine().reasons == []


def test_putting_a_rust_test_behind_a_feature_is_a_real_change(shop, mine):
    shop.commit("Rust", {"src/lib.rs": "fn env() {}\n", "tests/roff.rs": "fn shows_env() {}\n"})
    gate = '#[cfg(feature = "env")]\n'
    shop.commit(TITLE, {"src/lib.rs": gate + "fn env() {}\n", "tests/roff.rs": gate + "fn shows_env() {}\n"})
    assert [row["gold"]["related_tests"] for row in mine().kept] == [["tests/roff.rs"]]


def test_a_touch_to_an_old_test_beside_a_new_one_is_no_gold(shop, mine):
    shop.write({"tests/test_customs.py": CUSTOMS_TEST["tests/test_shipping.py"]})
    shop.append(TITLE, CUSTOMS | {"tests/test_basket.py": "LIMIT = 9\n"})
    assert mine().reasons == ["incidental_test_change"]


def test_bots_sweeping_changes_and_gold_outside_the_corpus(shop, mine):
    shop.commit(TITLE, {f"shop/m{n}.py": "X = 1\n" for n in range(16)} | {"tests/test_café.py": "X = 1\n"})
    shop.append(TITLE, CUSTOMS | {"tests/test_café.py": "Y = 2\n"})
    shop.author = "dependabot[bot]"
    shop.append(TITLE, BOTH)
    assert mine().reasons == ["sweeping_change", "bot"]
    assert mine("code2test", "--profile", "published").reasons == [
        "sweeping_change",
        "bot",
        "gold_not_in_corpus",
    ]


def test_of_near_duplicates_the_first_stays_and_a_version_can_be_excluded(shop, mine):
    first = shop.append(TITLE, BOTH)
    shop.append(TITLE + ".", BOTH)
    mined = mine()
    assert [row["gold"]["fix_commit"] for row in mined.kept] == [first]
    assert mined.reasons == ["near_duplicate"]
    Path("benchmark/v1").mkdir(parents=True)
    Path("out.jsonl").rename("benchmark/v1/samples.jsonl")
    assert mine("code2test", "--exclude", "V1").reasons == ["already_in_version"] * 2


def test_dates_and_a_limit_choose_the_best_evidenced(shop, mine):
    weak = shop.append(
        "Baskets hold nine items at most", {"shop/basket.py": "N = 9\n", "tests/test_basket.py": "M = 9\n"}
    )
    strong = shop.append(TITLE, BOTH)

    def fixes(*flags):
        return [row["gold"]["fix_commit"] for row in mine("code2test", *flags).kept]

    assert fixes() == [strong, weak]
    assert fixes("--limit", 1) == [strong]
    assert fixes("--until", "2024-01-03") == [weak]
    assert fixes("--since", "2024-01-04") == [strong]


def test_renames_odd_bytes_and_submodules(shop, mine):
    shop.git("mv", "tests/test_shipping.py", "tests/test_parcels.py")
    shop.write({"tests/test_parcels.py": SHOP["tests/test_shipping.py"].encode() + b"FEE = 'caf\xe9'\n"})
    shop.write({"shop/größe.py": b"NAME = '\xe9'\n"})
    shop.git("add", "--all")
    shop.git("update-index", "--add", "--cacheinfo", f"160000,{shop.head},shop/module.py")
    shop.git("commit", "-m", TITLE)
    [row] = mine().kept
    assert row["gold"]["related_tests"] == ["tests/test_shipping.py"]
    assert row["query"]["implementation_files"] == ["shop/größe.py"]
    assert row["gold"]["gold_spans"][0]["path"] == "tests/test_shipping.py"
    shop.commit(TITLE, {"shop/caf\udce9.py": "X = 1\n"})
    assert mine().reasons == ["unreadable_path"]


def test_an_empty_repository_and_a_shallow_clone(arb, repo, mine, tmp_path):
    assert "has no commits" in arb("mine", repo.path, "--task", "code2test", "--out", "o.jsonl", code=1).err
    repo.commit("Open the shop", SHOP)
    repo.append("An earlier change with its own test", BOTH)
    repo.append(TITLE, BOTH)
    repo.git("clone", "--depth", 2, f"file://{repo.path}", tmp_path / "shallow")
    mined = mine(repo=tmp_path / "shallow")
    assert [row["query"]["pr_title"] for row in mined.kept] == [TITLE]
    assert mined.reasons == ["shallow_boundary"]


def test_a_repository_can_name_its_own_roles(shop, mine, tmp_path):
    shop.append(TITLE, CUSTOMS | {"shop/prices.py": "assert customs_fee() == 7\n"})
    (tmp_path / "repos/acme__shop.toml").write_text('[roles]\ntest = ["shop/prices.py"]\n')
    assert mine().kept[0]["gold"]["related_tests"] == ["shop/prices.py"]


def test_edit2ripple_anchors_on_the_definition(arb, shop, mine):
    renamed = {
        path: SHOP[path].replace("apply_discount", "take_off")
        for path in ("shop/prices.py", "shop/basket.py")
    }
    shop.commit("Name the discount step after what it does", renamed)
    [row] = mine("edit2ripple").kept
    assert (row["query"]["anchor_file"], row["gold"]["files"]) == ("shop/prices.py", ["shop/basket.py"])
    assert "+def take_off(amount):" in row["query"]["anchor_diff"]
    arb("validate", "--strict", "out.jsonl")


def test_the_shortlist_cannot_pass_for_samples(arb, shop, mine):
    shop.append("x", BOTH)
    assert mine("trace2code").kept[0]["gold"]["root_cause_files"] == ["shop/shipping.py"]
    assert "arb reproduce" in arb("validate", "--strict", "out.jsonl", code=1).out


def test_draft_goes_from_a_folder_to_an_unaudited_release_and_can_be_replaced(arb, shop):
    assert "root_commit (3)" in arb("draft", shop.path, code=1).err
    shop.append(TITLE, BOTH)
    assert "Unaudited: no auditor has checked 1 of these 1" in arb("draft", shop.path).out
    shop.append(
        "Baskets hold nine items at most", {"shop/basket.py": "N = 9\n", "tests/test_basket.py": "M = 9\n"}
    )
    assert "2 of these 2" in arb("draft", shop.path).out
    assert arb("verify", "releases/draft/arb_draft.tar.zst", "--json").json["samples"] == 2


def test_a_branch_of_a_local_clone_is_mined_as_it_is_now(arb, repo):
    first, second = feature_history(repo, ["coupon", "invoice"])
    repo.git("branch", "next", first)
    repo.git("reset", "--hard", f"{first}~1")
    mine = ("mine", repo.path, "--task", "code2test", "--branch", "next", "--out", "c.jsonl", "--json")
    assert arb(*mine).json["kept"] == 1
    repo.git("branch", "--force", "next", second)
    assert arb(*mine).json["kept"] == 2
