"""Roles follow what a project says of itself. Each case is a repository, with the role that each file must get."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import curation
from curation.languages.roles import role_of
from curation.languages.roles_format_2 import role_in_format_2
from tests.support.repos import feature_history
from tests.support.samples import read_rows, row, write_rows

CASES = {
    "a Python package": {
        "pyproject.toml": (
            "config",
            '[tool.pytest.ini_options]\ntestpaths = ["qa"]\npython_files = "check_*.py"\n',
        ),
        "shop/__init__.py": ("source", ""),
        "shop/views.py": ("source", "from samples.loading import load\n"),
        "shop/setup.py": ("source", ""),
        "shop/news/feed.py": ("source", ""),
        "shop/examples/coupons.py": ("source", ""),
        "shop/test/__init__.py": ("source", ""),
        "shop/test/client.py": ("source", ""),
        "shop/tests/__init__.py": ("fixture", ""),
        "shop/tests/test_views.py": ("test", ""),
        "shop/check_prices.py": ("test", ""),
        "shop/templates/mail.html": ("source", ""),
        "shop/schema.json": ("source", ""),
        "samples/loading.py": ("source", ""),
        "examples/basket.py": ("example", "import shop\n"),
        "qa/baskets.py": ("test", ""),
        "scripts/release.py": ("config", ""),
        "publish.sh": ("config", ""),
    },
    "a workspace": {
        "package.json": ("config", "{}"),
        "packages/cart/package.json": ("config", "{}"),
        "packages/cart/src/index.js": (
            "source",
            "import {add} from '../utils/sums.js'\nimport test from 'node:test'\n",
        ),
        "packages/cart/utils/sums.js": ("source", ""),
        "packages/cart/scripts/bundle.js": ("config", ""),
        "packages/cart/examples/basic.js": ("example", ""),
        "packages/cart/test/sums.js": ("test", ""),
        "packages/cart/dist/index.js": ("generated", ""),
        "packages/tools/package.json": ("config", "{}"),
        "packages/tools/index.js": ("source", ""),
    },
    "web applications": {
        "app/models/lab_test.rb": ("source", "class LabTest < ApplicationRecord\nend\n"),
        "app/models/price_spec.rb": ("test", "RSpec.describe Price do\nend\n"),
        "test/models/lab_test_test.rb": ("test", ""),
        "config/locales/en.yml": ("source", ""),
        "config/database.yml": ("config", ""),
        "templates/base.html": ("source", ""),
        "docs/templates/page.html": ("docs", ""),
    },
    "a Go module": {
        "go.mod": ("config", "module example.com/shop\n"),
        "main.go": ("source", 'import (\n\t"example.com/shop/build"\n)\n'),
        "build/plan.go": ("source", ""),
        "api/docs/handler.go": ("source", ""),
        "examples/main.go": ("example", ""),
        "internal/testutil/server.go": ("fixture", ""),
    },
    "Go packages with the names of other folders": {
        "go.mod": ("config", "module acme.org/shop\n"),
        "main.go": (
            "source",
            'import (\n\t"acme.org/shop/target"\n\t"acme.org/shop/deps"\n\t"acme.org/shop/spec"\n)\n',
        ),
        "target/host.go": ("source", ""),
        "deps/graph.go": ("source", ""),
        "spec/schema.go": ("source", ""),
        "dist/shop.go": ("generated", ""),
    },
    "Gradle's source sets": {
        "shop/build.gradle.kts": ("config", ""),
        "shop/src/commonJvm/kotlin/shop/PriceSpec.kt": ("source", "class PriceSpec(val cents: Int)\n"),
        "shop/src/jvmTest/kotlin/shop/PriceTest.kt": ("test", ""),
        "shop/src/jvmTest/kotlin/shop/Issue12.kt": ("test", "@Test fun rounds() {}\n"),
        "shop/src/jvmTest/kotlin/shop/TestClock.kt": ("fixture", "class TestClock\n"),
        "shop-testing-support/build.gradle.kts": ("config", ""),
        "shop-testing-support/src/main/kotlin/shop/Recorder.kt": ("fixture", ""),
    },
    "Java with folders of its own": {
        "shop/pom.xml": ("config", ""),
        "shop/src/org/shop/Price.java": ("source", ""),
        "shop/resources/org/shop/Text.properties": ("source", ""),
        "shop/build.properties": ("config", ""),
    },
    "C with another's library": {
        "COPYING": ("docs", "Ours"),
        "src/main.c": ("source", ""),
        "src/builtins.shop": ("source", ""),
        "src/decimal/LICENSE": ("generated", "Theirs"),
        "src/decimal/decimal.c": ("generated", ""),
        "tests/shop.test": ("test", ""),
        "tests/CMakeLists.txt": ("config", ""),
    },
    "C# projects": {
        "Shop/Shop.csproj": ("config", "<Project/>"),
        "Shop/Docs/LoadTest.cs": ("source", "class LoadTest {}"),
        "Checks/Checks.csproj": ("config", '<Project><PackageReference Include="xunit"/></Project>'),
        "Checks/Issue12.cs": ("test", "[Fact] void Rounds() {}"),
        "Checks/Customer.cs": ("fixture", "class Customer {}"),
    },
    "a gem": {
        "shop.gemspec": ("config", "s.files = Dir.glob('{config,lib}/**/*')\n"),
        "config/default.yml": ("source", ""),
        "lib/shop/test.rb": ("source", "require 'shop/test/driver'\n"),
        "lib/shop/test/driver.rb": ("source", ""),
        "spec/support/matchers.rb": ("fixture", ""),
    },
}


@pytest.mark.parametrize("case", CASES)
def test_each_file_gets_its_role(arb, repo, case):
    repo.commit("Start", {path: text for path, (_, text) in CASES[case].items()})
    files = arb("roles", "acme/shop", "--json").json["files"]
    assert {path: each["role"] for path, each in files.items()} == {
        path: role for path, (role, _) in CASES[case].items()
    }


def test_a_project_that_has_since_moved_is_known_and_the_rule_is_shown(arb, repo):
    repo.commit("Start", {"py/setup.py": "", "py/examples/a.py": ""})
    repo.now = repo.now.replace(year=repo.now.year + 2)
    repo.commit(
        "Move",
        {"py/setup.py": None, "py/examples/a.py": None, "a.py": "# Code generated by x. DO NOT EDIT.\n"},
    )
    shown = arb("roles", "acme/shop", "py/examples/a.py", "./a.py").out
    assert "It lies in py/examples/, by its name" in shown
    assert "It is marked as generated" in shown


@given(
    st.lists(st.sampled_from(["src", "tests", "docs", ".", "", "a b", "A.java", "vendor", "main", "é.py"]))
)
def test_any_path_has_a_role_and_a_reason(parts):
    assert role_of.ruling_on("/".join(parts)).rule


def test_a_version_keeps_the_roles_that_it_was_frozen_with(arb, repo):
    commit = repo.commit("Start", {"src/a.py": "from samples import b\n", "samples/b.py": "B = 1\n"})
    write_rows(Path("c.jsonl"), [row("s", "trace2code", "Wrong total", ["samples/b.py"], commit=commit)])
    arb("freeze", "v1", "c.jsonl", "--allow-unaudited", "-j", 1)
    repo.commit("Import it no more", {"src/a.py": "A = 1\n"})
    assert arb("roles", "acme/shop", "--json").json["files"]["samples/b.py"]["role"] == "example"
    assert arb("eval", "size", "v1", "--json").json["metrics"]["overall"]["Recall@5"] == 1


def test_a_version_without_layouts_keeps_the_roles_of_its_time(arb, repo):
    commit = repo.commit(
        "Start", {"shop/news/feed.py": "A = 1\n", "shop/a.py": "B = 1\n", "shop/b.py": "C = 1\n"}
    )
    write_rows(Path("c.jsonl"), [row("s", "trace2code", "Wrong total", ["shop/a.py"], commit=commit)])
    arb("freeze", "v1", "c.jsonl", "--allow-unaudited", "-j", 1)
    assert "shop/news/feed.py" in curation.load("v1").evaluate("size").details[0]["top_files"]
    manifest = Path("benchmark/v1/manifest.json")
    manifest.write_text(
        json.dumps({k: v for k, v in json.loads(manifest.read_text()).items() if k != "layouts"})
    )
    assert role_in_format_2("shop/news/feed.py") == "docs"
    assert curation.load("v1").evaluate("size").details[0]["top_files"] == ["shop/a.py", "shop/b.py"]


@pytest.fixture
def with_checks(repo):
    repo.commit("Start", {"checks/a.py": "", "checks/deep/b.py": "", "shop/a.py": ""})


@pytest.mark.parametrize("pattern", ["checks/", "checks", "checks/**/*.py", "./checks/**", "checks/*.py"])
def test_patterns_read_as_in_gitignore_and_match_what_they_always_did(arb, with_checks, pattern):
    Path("own.toml").write_text(f'[roles]\ntest = ["{pattern}"]\n')
    assert arb("roles", "acme/shop", "--config", "own.toml", "--json").json["counts"] == {
        "test": 2,
        "source": 1,
    }


@pytest.mark.parametrize(
    "command", ["roles acme/shop", "mine acme/shop --task code2test --out c.jsonl", "draft acme/shop"]
)
def test_a_pattern_that_matches_nothing_is_an_error(arb, with_checks, command):
    Path("own.toml").write_text('\n[roles]\ntest = ["checks/", "cheks/"]\n')
    assert (
        "own.toml:3: roles.test: cheks/ matches no file"
        in arb(*command.split(), "--config", "own.toml", code=1).err
    )


@pytest.mark.parametrize("pattern", ["checks\\", "[z-a].py", "checks/[9-0]"])
def test_a_pattern_that_cannot_be_read_is_an_error(arb, with_checks, pattern):
    Path("own.toml").write_text(f"[roles]\ntest = ['{pattern}']\n")
    assert (
        f"own.toml:2: roles.test: {pattern} is no pattern"
        in arb("roles", "acme/shop", "--config", "own.toml", code=1).err
    )


@pytest.mark.parametrize("version", ["", "schema_version = 2"])
def test_an_exception_holds(arb, with_checks, version):
    Path("own.toml").write_text(f'{version}\n[roles]\ndocs = ["*.py", "!shop/*.py"]\n')
    assert arb("roles", "acme/shop", "--config", "own.toml", "--json").json["counts"] == {
        "docs": 2,
        "source": 1,
    }


def test_only_files_that_were_ever_there_have_a_role(arb, repo):
    repo.commit("Start", {"shop/old.py": "", "shop/new.py": "x = 1\n"})
    repo.commit("Tidy", {"shop/old.py": None})
    assert arb("roles", repo.path, "shop/old.py", "--json").json["counts"] == {"source": 1}
    for path in ("shop", "shop/never.py"):
        assert f"never had a file {path}" in arb("roles", repo.path, path, code=2).err


def test_settings_leave_the_cache(arb, with_checks, repo, monkeypatch, tmp_path):
    monkeypatch.delenv("ARB_REPOS")
    old = tmp_path / "cache/repos/local__shop.toml"
    old.parent.mkdir(parents=True)
    old.write_text('[roles]\ntest = ["checks/"]\n')
    assert arb("roles", repo.path, "--json").json["counts"]["test"] == 2
    assert (old.exists(), (tmp_path / "config-home/arb/repos" / old.name).exists()) == (False, True)


def test_mining_says_when_many_changes_fall_to_one_role(arb, repo):
    feature_history(repo)
    for number in range(20):
        repo.commit(f"Round total {number}", {"examples/till.py": f"TOTAL = {number}\n"})
    said = arb("mine", "acme/shop", "--task", "code2test", "--out", "c.jsonl", "-j", 1).err
    assert "of the changes of acme/shop edit no source, but files in examples/ that count as example" in said
    assert len(read_rows(Path("c.jsonl"))) == 4


def test_locate_obeys_the_settings_and_hides_no_file_that_is_named(arb, repo):
    files = {f"shop/m{number}.py": "TOTAL = 1\n" for number in range(12)}
    repo.commit("Start", files | {"examples/till.py": "def ring_up():\n    pass\n"})

    def first(text, *flags):
        return arb("locate", text, "--repo", repo.path, "--json", "-j", 1, *flags).json["files"][0]["path"]

    Path("own.toml").write_text('[roles]\nsource = ["examples/"]\n')
    assert first("ring_up is wrong") != "examples/till.py"
    assert (
        first("ring_up is wrong", "--config", "own.toml") == first("ring_up in till.py") == "examples/till.py"
    )
