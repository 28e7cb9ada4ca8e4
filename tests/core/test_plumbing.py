import os
import signal
from pathlib import Path

import pytest

from curation.core.cache import Cache
from curation.core.errors import DataError, ServiceError, UsageError
from curation.core.executor import Workers
from curation.core.files import atomic_folder, atomic_writer
from curation.workspace.recipe import Baseline, load_recipe
from curation.workspace.version import Version


@pytest.mark.parametrize("typed", ["V1.1", "v1.1", "v1_1", " v1_1 "])
def test_spellings_of_a_version_name_one_folder(typed):
    assert Version.at(".", typed).name == "v1_1"


@pytest.mark.parametrize("typed", ["../v1", "/v1", "a/b", "a\\b", "..", "", "v1..2", "proposals", "v" * 65])
def test_a_path_is_no_version_name(typed):
    with pytest.raises(UsageError):
        Version.at(".", typed)


def test_a_failed_write_leaves_the_old_file_and_no_scratch(tmp_path):
    (path := tmp_path / "f").write_text("old")
    with pytest.raises(ZeroDivisionError), atomic_writer(path) as stream:
        stream.write(b"new")
        raise ZeroDivisionError
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("f", "old")]


def test_a_folder_is_replaced_whole(tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / "d/old").touch()
    with atomic_folder(tmp_path / "d") as folder:
        (folder / "new").touch()
        assert (tmp_path / "d/old").exists()
    assert sorted(p.name for p in tmp_path.rglob("*")) == ["d", "new"]


@pytest.mark.parametrize(
    "damage", [lambda b: b"junk" * 999, lambda b: b[:5000], lambda b: b.replace(b"value-", b"VALUE-")]
)
def test_a_damaged_cache_reads_as_a_miss_and_recovers(damage):
    cache = Cache("test")
    cache.put("k", b"value-1")
    cache.path.write_bytes(damage(cache.path.read_bytes()))
    assert cache.get("k") is None
    cache.put("k", b"again")
    assert cache.get("k") == b"again"


def test_a_cache_that_cannot_be_written_is_only_empty(tmp_path):
    (tmp_path / "file").touch()
    cache = Cache("test", tmp_path / "file/below")
    cache.put("k", b"v")
    assert cache.get("k") is None


def test_workers_run_every_job_and_report_a_killed_one():
    with Workers(2) as workers:
        assert sorted(workers.map(abs, range(-9, 0))) == list(range(1, 10))
        with pytest.raises(ServiceError, match="worker process was killed"):
            list(workers.map(signal.raise_signal, [signal.SIGKILL] * 2))


def write_recipe(tmp_path, text):
    version = Version(tmp_path, "v1")
    version.releases.mkdir(parents=True)
    (version.releases / "release.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    return version


def test_a_recipe_names_baselines_and_sources_relative_to_itself(tmp_path):
    text = 'baselines = ["bm25", {retriever = "bm25", name = "x"}]\n[sources]\n"a/b" = "h.bundle"\n"c/d" = "git@h:c/d"\n'
    recipe = load_recipe(write_recipe(tmp_path, text))
    assert recipe.baselines == (Baseline("bm25"), Baseline("bm25", name="x"))
    assert recipe.sources == {"a/b": os.fspath(tmp_path / "releases/v1/h.bundle"), "c/d": "git@h:c/d"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('name = "x"\nbaseline = []\n', r"release.toml:2: baseline: is unknown; known are .*baselines"),
        ('\nname = "../x"\n', r"release.toml:2: name: '../x' is not a name"),
        ("\n\nname = \n", r"release.toml:3: not valid TOML"),
        ("schema_version = 2\n", r"reads version 1, not 2; upgrade arb"),
    ],
)
def test_a_bad_recipe_names_line_and_cause(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        load_recipe(write_recipe(tmp_path, text))


def test_the_working_folder_can_be_replaced(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir("here")
    with atomic_folder(Path()) as folder:
        (folder / "new").touch()
    assert (tmp_path / "here/new").exists()
