import os
import shutil
import subprocess

import pytest

from tests.support.repos import SHOP, RepoBuilder, feature_history
from tests.support.samples import read_rows, write_rows


def git(*arguments):
    return subprocess.run(["git", *map(str, arguments)], check=True, capture_output=True, text=True).stdout


@pytest.fixture
def origin(tmp_path):
    builder = RepoBuilder(tmp_path / "origin")
    feature_history(builder)
    builder.git("config", "uploadpack.allowFilter", "true")
    builder.git("config", "uploadpack.allowAnySHA1InWant", "true")
    return builder


def clone(origin, folder, *options):
    git("clone", "--quiet", *options, origin.path.as_uri(), folder)
    return folder


def mine(arb, place, *more, code=0):
    return arb(
        "mine", place, "--name", "acme/shop", "--task", "code2test", "--out", "c.jsonl", *more, code=code
    )


def released(arb, root):
    arb("freeze", "v1", "c.jsonl", "--allow-unaudited", "--root", root)
    arb("release", "v1", "--root", root)
    [checksum] = (root / "releases/v1").glob("*.sha256")
    return checksum.read_text().split()[0]


def forget_everything(tmp_path):
    for folder in ("repos", "cache"):
        shutil.rmtree(tmp_path / folder, ignore_errors=True)


def delete_object(origin, name):
    blob = origin.git("rev-parse", name)
    (origin.path / ".git/objects" / blob[:2] / blob[2:]).unlink()


def test_every_kind_of_clone_gives_one_bundle(arb, origin, tmp_path):
    mine(arb, clone(origin, tmp_path / "full"))
    assert len(read_rows(tmp_path / "c.jsonl")) == 4
    digests = {"full": released(arb, tmp_path / "from-full")}

    for kind in ("blob:none", "tree:0"):
        forget_everything(tmp_path)
        mine(arb, clone(origin, tmp_path / kind[:4], f"--filter={kind}"))
        digests[kind] = released(arb, tmp_path / f"from-{kind[:4]}")

    forget_everything(tmp_path)
    shallow = clone(origin, tmp_path / "shallow", "--depth=2")
    assert "is a shallow clone" in mine(arb, shallow).err
    git("-C", shallow, "fetch", "--unshallow")
    mine(arb, shallow)
    digests["completed"] = released(arb, tmp_path / "from-shallow")
    assert len(set(digests.values())) == 1, digests


def test_a_partial_clone_in_the_repositories_folder_is_completed(arb, origin, tmp_path):
    kept = clone(origin, tmp_path / "repos/acme__shop.git", "--bare", "--filter=blob:none")
    assert "is a partial clone" in arb("mine", "acme/shop", "--task", "code2test", "--out", "c.jsonl").err
    assert len(read_rows(tmp_path / "c.jsonl")) == 4
    assert "?" not in git("-C", kept, "rev-list", "--objects", "--missing=print", "--all")


def test_a_partial_clone_whose_remote_is_gone_is_refused(arb, origin, tmp_path):
    blobless = clone(origin, tmp_path / "blobless", "--filter=blob:none")
    origin.path.rename(tmp_path / "elsewhere")
    assert "this is a partial clone" in mine(arb, blobless, code=1).err


def test_an_earlier_copy_of_a_blobless_clone_is_refused_and_then_heals(arb, origin, tmp_path):
    mine(arb, origin.path)
    arb("freeze", "v1", "c.jsonl", "--allow-unaudited")
    forget_everything(tmp_path)
    blobless = clone(origin, tmp_path / "blobless", "--filter=blob:none")
    kept = tmp_path / "repos/acme__shop.git"
    git("clone", "--bare", blobless, kept)
    git("-C", kept, "config", "--remove-section", "remote.origin")
    (kept / "arb-copied-from-a-clone").touch()

    assert "It is a partial clone, or a copy of one" in arb("release", "v1", code=1).err
    assert not list(tmp_path.glob("releases/v1/*.zst"))
    mine(arb, blobless)
    arb("release", "v1")


def test_a_shallow_clone_costs_a_version_no_sample(arb, origin, tmp_path):
    mine(arb, origin.path)
    forget_everything(tmp_path)
    clone(origin, tmp_path / "repos/acme__shop.git", "--bare", "--depth=3")
    assert "this shallow clone lacks" in arb("freeze", "v1", "c.jsonl", "--allow-unaudited", code=1).err
    assert not (tmp_path / "benchmark/v1").exists()


def test_an_unreadable_file_costs_its_changes_alone(arb, repo, tmp_path):
    repo.commit("Vendor a library", {"lib/old.py": "old = 1\n", "a.py": "a = 1\n"})
    unreadable = f"{repo.head}:lib/old.py"
    repo.commit("Drop the library for good", {"lib/old.py": None, "a.py": "a = 2\n"})
    feature_history(repo)
    delete_object(repo, unreadable)
    arb("mine", "acme/shop", "--task", "code2test", "--out", "c.jsonl")
    assert len(read_rows(tmp_path / "c.jsonl")) == 4
    assert "unreadable_file" in {row["reason"] for row in read_rows(tmp_path / "c.dropped.jsonl")}


def test_a_snapshot_with_an_unreadable_file_is_neither_released_nor_cached(arb, repo, workspace):
    delete_object(repo, "HEAD:shop/prices.py")
    assert "cannot read shop/prices.py" in arb("release", "v1", "--root", workspace, code=1).err
    repo.git("hash-object", "-w", "shop/prices.py")
    arb("release", "v1", "--root", workspace)
    manifest = read_rows(workspace / "corpus/v1/corpus_manifest.jsonl")
    assert {row["file_count"] for row in manifest} == {len(SHOP) - 1}


def test_a_mirror_without_its_large_files_is_whole_enough(arb, origin, tmp_path):
    origin.commit("Add notes", {f"notes/{number}.md": f"note {number}\n" for number in range(300)})
    origin.commit("Add a dump", {"dump.sql": "insert\n" * 300_000})
    feature_history(origin, ["gift"])
    mirror = clone(origin, tmp_path / "repos/acme__shop.git", "--bare", "--filter=blob:limit=1m")
    (mirror / "config").unlink()
    arb("mine", "acme/shop", "--task", "code2test", "--out", "c.jsonl")
    assert "dump.sql counts as too large" in arb("freeze", "v1", "c.jsonl", "--allow-unaudited").err


def test_a_local_repository_outlives_the_cache(arb, origin, tmp_path, monkeypatch):
    monkeypatch.delenv("ARB_REPOS")
    mined = arb("mine", origin.path, "--task", "code2test", "--out", "c.jsonl")
    assert f"A copy of local/origin is kept at {tmp_path / 'data-home'}" in mined.err
    digest = released(arb, tmp_path / "before")
    shutil.rmtree(tmp_path / "cache")
    assert released(arb, tmp_path / "after") == digest


@pytest.mark.parametrize("place", [".gitattributes", ".git/info/attributes"])
def test_attributes_change_nothing_that_is_mined(arb, repo, tmp_path, place):
    feature_history(repo)
    arb("mine", repo.path, "--task", "code2test", "--out", "plain.jsonl")
    repo.commit("Hide diffs", {place: "*.py -diff\n"})
    arb("mine", repo.path, "--task", "code2test", "--out", "hidden.jsonl")
    assert read_rows(tmp_path / "hidden.jsonl") == read_rows(tmp_path / "plain.jsonl") != []


def test_a_head_that_names_no_branch_is_said_to(arb, origin, tmp_path):
    bare = clone(origin, tmp_path / "bare.git", "--bare")
    git("-C", bare, "symbolic-ref", "HEAD", "refs/heads/master")
    error = mine(arb, bare, code=1).err
    assert "HEAD names the branch master, which does not exist" in error
    assert "It has main." in error
    mine(arb, bare, "--ref", "main")
    assert len(read_rows(tmp_path / "c.jsonl")) == 4


def test_a_sha256_repository_is_refused_by_name(arb, tmp_path):
    git("init", "--object-format=sha256", tmp_path / "new")
    assert "SHA-256" in arb("draft", tmp_path / "new", code=1).err


def test_a_folder_whose_name_is_not_utf8_is_drafted(arb, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    feature_history(RepoBuilder(folder / "shop"))
    arb("draft", folder / "shop", "--root", folder / "out")
    assert (folder / "out/reports/draft/index.html").exists()


def test_a_release_names_all_missing_repositories_at_once(arb, tmp_path, rows):
    rows[0]["repo"] = "acme/first"
    rows[1]["repo"] = "acme/second"
    write_rows(tmp_path / "benchmark/v1/samples.jsonl", rows)
    assert "cannot get acme/first, acme/second" in arb("release", "v1", code=1).err
