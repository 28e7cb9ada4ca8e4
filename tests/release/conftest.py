import shutil
from pathlib import Path

import pytest

from curation.release.hub.original import AUXILIARY, CURRENT_IDS
from tests.support.bundles import bundle_name, forge, tree_of
from tests.support.samples import no_gold_row, row, write_rows


@pytest.fixture
def bundle(arb, workspace):
    return Path(arb("release", "v1", "--root", workspace, "--json").json["bundle"])


@pytest.fixture
def dataset(arb, rows, repo, empty_hub, tmp_path, monkeypatch):
    """The corpus of v2_code2test has another version's name, and no clone is left afterwards."""
    ripple = row("ripple", gold=["shop/prices.py"], commit=repo.head)
    subsets = [rows[:1], rows[2:3], [rows[1], rows[3]], [ripple], [no_gold_row("none", repo.head)]]
    everything = [each for subset in subsets for each in subset]
    contents = dict(zip(CURRENT_IDS, subsets, strict=True)) | {each.id: everything for each in AUXILIARY}
    contents["v1"] = rows
    (tmp_path / "author").mkdir()
    monkeypatch.chdir(tmp_path / "author")
    for version, samples in contents.items():
        path = write_rows(Path("data/benchmark", version, "samples.jsonl"), samples)
        if "selective" not in version:
            corpus = "v1_2" if version == "v2_code2test" else version
            arb("build-corpus", path, "--out", f"data/corpus/{corpus}", "-j", 1)
        bundle = forge(Path(bundle_name(version)), tree_of(Path("data")))
        empty_hub.add_commit({str(path): path.read_bytes() for path in bundle.parent.iterdir()})
        shutil.rmtree("data")
    shutil.rmtree(tmp_path / "repos")
    shutil.rmtree(tmp_path / "cache")
    monkeypatch.chdir(tmp_path)
    return empty_hub
