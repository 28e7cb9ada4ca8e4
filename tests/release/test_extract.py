import tarfile
from pathlib import Path

import pytest

from curation.release import archive
from tests.support.bundles import forge, seal, tree_of

BUNDLE = Path("data/releases/v1/agent_retrieval_bench_v1.tar.zst")
GOOD = {"benchmark/v1/samples.jsonl": b"new", "corpus/v1/corpus_manifest.jsonl": b"new" * 9999}
EXTRACT = ("download-benchmark", "--version", "v1", "--skip-download")


def special(kind):
    info = tarfile.TarInfo()
    info.type = kind
    info.linkname = "../../outside"
    return info


@pytest.fixture
def old():
    Path("data/benchmark/v1").mkdir(parents=True)
    Path("data/benchmark/v1/old").write_text("old")
    return Path("data/benchmark")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("/absolute", b""),
        ("benchmark/v1/../../../outside", b""),
        ("benchmark/v1/..\\outside", b""),
        ("benchmark/v1/link", special(tarfile.SYMTYPE)),
        ("benchmark/v1/hard", special(tarfile.LNKTYPE)),
        ("benchmark/v1/device", special(tarfile.CHRTYPE)),
        ("benchmark/v2/samples.jsonl", b""),
        ("Makefile", b""),
    ],
)
def test_a_hostile_member_is_refused_and_nothing_changes(arb, old, name, content):
    forge(BUNDLE, GOOD | {name: content})
    before = tree_of(Path())
    assert name.split("\\")[0] in arb(*EXTRACT, "--force", code=1).err
    assert tree_of(Path()) == before


def test_old_folders_go_only_with_force(arb, old):
    forge(BUNDLE, GOOD | {"benchmark/v1": special(tarfile.DIRTYPE), "benchmark/._v1": b"attributes"})
    assert "--force" in arb(*EXTRACT, code=1).err
    assert arb(*EXTRACT, "--force").json["extracted"] is True
    assert tree_of(old) == {"v1/samples.jsonl": b"new"}
    arb(*EXTRACT)


def test_a_wrong_checksum_a_cut_archive_and_a_huge_one_are_refused(arb, old, monkeypatch):
    whole = forge(BUNDLE, GOOD).read_bytes()
    BUNDLE.write_bytes(whole + b"x")
    assert "wrong checksum" in arb(*EXTRACT, "--force", code=1).err
    seal(BUNDLE, whole[:-30])
    assert "not a whole .tar.zst" in arb(*EXTRACT, "--force", code=1).err
    seal(BUNDLE, whole)
    monkeypatch.setattr(archive, "MAX_EXTRACTED_BYTES", 100)
    assert "more than the limit" in arb(*EXTRACT, "--force", code=1).err
    assert tree_of(old) == {"v1/old": b"old"}


def test_a_version_that_is_a_path_is_a_wrong_call(arb):
    assert (
        "not a version name" in arb("download-benchmark", "--version", "../v1", "--skip-download", code=2).err
    )
