"""Real installs from the package indexes, in the sandbox, with no settings."""

import json
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.samples import read_rows

pytestmark = pytest.mark.full

BACKENDS = {
    "flit": """
[build-system]
requires = ["flit_core >=2,<4"]
build-backend = "flit_core.buildapi"
[tool.flit.metadata]
module = "shop"
author = "Ada"
requires = ["attrs"]
[tool.flit.metadata.requires-extra]
test = ["six"]
""",
    "poetry": """
[build-system]
requires = ["poetry-core"]
build-backend = "poetry.core.masonry.api"
[tool.poetry]
name = "shop"
version = "1"
description = ""
authors = []
[tool.poetry.dependencies]
python = "^3.8"
attrs = ">=20"
[tool.poetry.dev-dependencies]
six = "^1.0"
""",
    "hatch": """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "shop"
version = "1"
dependencies = ["attrs"]
[dependency-groups]
base = ["six"]
tests = [{include-group = "base"}]
""",
    "pdm": """
[build-system]
requires = ["pdm-backend"]
build-backend = "pdm.backend"
[project]
name = "shop"
version = "1"
dependencies = ["attrs"]
[tool.pdm.dev-dependencies]
test = ["six"]
""",
}
PACKAGE = {"shop/__init__.py": '"""A shop."""\n__version__ = "1"\n', "shop/rate.py": "RATE = 1\n"}


def fix_rate(repo, test, files):
    """Two commits in June 2024. `test` checks that the rate is `{rate}`."""
    repo.now = datetime(2024, 6, 1, tzinfo=UTC)
    repo.commit("Start", files | {"tests/test_price.py": test.format(rate=1)})
    repo.git("tag", "v3.1.4")
    source = next(path for path in files if "rate" in path)
    repo.commit(
        "Raise it", {source: files[source].replace("1", "2"), "tests/test_price.py": test.format(rate=2)}
    )


def only_proof(done):
    assert [(row["reason"], row["detail"]) for row in done.dropped] == []
    [row] = done.kept
    return row


def environment_of(row):
    return row["metadata"]["evidence"]["environment"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_backends_needs_are_installed_as_of_the_day(repo, reproduce, backend):
    test = "import attr, six\nfrom shop import rate\ndef test_it():\n    assert rate.RATE == {rate}\n"
    fix_rate(repo, test, PACKAGE | {"pyproject.toml": BACKENDS[backend]})
    environment = environment_of(only_proof(reproduce("--keep-named")))
    assert {"attrs==23.2.0", "six==1.16.0"} <= set(environment["packages"])
    assert environment["repairs"] == []


def test_tests_that_are_all_skipped_get_few_other_environments(repo, reproduce):
    test = "import pytest\n@pytest.mark.skip\ndef test_it():\n    assert 0 == {rate}\n"
    fix_rate(repo, test, PACKAGE | {"pyproject.toml": BACKENDS["hatch"]})
    [drop] = reproduce().dropped
    assert "1 skipped" in drop["detail"]
    assert Path(drop["detail"].rpartition("Log: ")[2]).read_text().count("Environment: ") == 3


def test_a_version_file_an_entry_point_and_an_extension_exist_and_follow_the_patch(repo, reproduce):
    setup = (
        "from setuptools import Extension, setup\n"
        "setup(name='shop', packages=['shop'], ext_modules=[Extension('shop.fast', ['shop/rate.c'])],\n"
        "      use_scm_version={'write_to': 'shop/_version.py'}, setup_requires=['setuptools_scm'],\n"
        "      entry_points={'console_scripts': ['shop=shop:main']}, extras_require={'all': ['six']})\n"
    )
    extension = (
        '#include <Python.h>\nstatic PyModuleDef def = {PyModuleDef_HEAD_INIT, "fast"};\n'
        "PyMODINIT_FUNC PyInit_fast(void) { PyObject *m = PyModule_Create(&def);\n"
        '  PyModule_AddIntConstant(m, "RATE", 1); return m; }\n'
    )
    main = "def main():\n    from shop import _version, fast\n    print(_version.version, fast.RATE)\n"
    test = "import six, subprocess\ndef test_it():\n    assert subprocess.check_output('shop') == b'3.1.4 {rate}\\n'\n"
    files = {"setup.py": setup, "shop/__init__.py": main, "shop/rate.c": extension}
    fix_rate(repo, test, files | {"requirements-test.txt": "-r base.txt\n", "base.txt": "-e .[all]\n"})
    assert only_proof(reproduce("--keep-named"))["gold"]["root_cause_files"] == ["shop/rate.c"]


def test_a_missing_module_is_added_remembered_and_recorded_for_an_empty_cache(
    arb, repo, reproduce, monkeypatch
):
    test = "import yaml\nfrom shop import rate\ndef test_it():\n    assert rate.RATE == {rate}\n"
    fix_rate(repo, test, PACKAGE)
    repo.commit(
        "Triple it",
        {"shop/rate.py": "RATE = 3\n", "tests/test_price.py": test.format(rate=3).replace("_it", "_all")},
    )
    rows = reproduce("--keep-named").kept
    assert [environment_of(row)["repairs"] for row in rows] == [
        [{"kind": "add_package", "value": "PyYAML"}]
    ] * 2
    attempts = sorted(log.read_text().count("Environment: ") for log in Path("proven.logs").iterdir())
    assert attempts == [1, 2]

    # A version that the day alone would not give.
    rows[0]["metadata"]["evidence"]["environment"]["packages"] = ["pytest==7.4.4"]
    Path("elsewhere.jsonl").write_text(json.dumps(rows[0]))
    monkeypatch.setenv("ARB_CACHE", str(Path("empty").absolute()))
    assert arb("reproduce", "elsewhere.jsonl", "--out", "again.jsonl", "--json").json["verdicts"] == {
        "confirmed": 1
    }
    assert "pytest==7.4.4" in environment_of(read_rows(Path("again.jsonl"))[0])["packages"]


def test_an_era_whose_install_always_fails_alike_is_given_up(repo, reproduce):
    repo.commit("Start", PACKAGE | {"tests/test_price.py": ""})
    Path("repos/acme__shop.toml").write_text('[tests]\ninstall = ["cat gone"]\n')
    for rate in range(2, 6):
        repo.commit(
            "Raise it", {"shop/rate.py": f"RATE = {rate}\n", "tests/test_price.py": f"WANTED = {rate}\n"}
        )
    details = [row["detail"] for row in reproduce().dropped]
    assert all("gone" in detail and "install = [" in detail for detail in details)
    assert sum("3 neighbouring commits" in detail for detail in details) == 1
    assert not any("neighbouring" in row["detail"] for row in reproduce("--retry").dropped)


@pytest.mark.parametrize("manager", ["npm@10.8.1", "yarn@1.22.22", "yarn@4.2.2", "pnpm@9.1.4"])
def test_each_package_manager_installs_and_what_it_builds_follows_the_patch(repo, reproduce, manager):
    name, _, version = manager.partition("@")
    manifest = {
        "name": "shop",
        "packageManager": manager,
        "main": "dist/index.js",
        "dependencies": {"is-number": "^7.0.0"},
        "scripts": {
            "postinstall": f"node -e \"process.exit(process.env.npm_config_user_agent.startsWith('{name}/{version}') ? 0 : 1)\"",
            "build": "node build.js",
            "test": "node --test",
        },
    }
    build = "require('fs').cpSync('src/rate.js', 'dist/index.js')\n"
    test = "require('is-number')\nrequire('node:test')('costs', () => require('assert').equal(require('..'), {rate}))\n"
    repo.now = datetime(2024, 6, 1, tzinfo=UTC)
    files = {"package.json": json.dumps(manifest), "build.js": build}
    for rate in (1, 2):
        repo.commit(
            "Raise it",
            files | {"src/rate.js": f"module.exports = {rate}\n", "test/a.test.js": test.format(rate=rate)},
        )
    row = only_proof(reproduce("--repeats", 1))
    assert row["gold"]["root_cause_files"] == ["src/rate.js"]
    assert environment_of(row)["repairs"] == [{"kind": "build"}]


def test_a_toolchain_that_the_machine_lacks_is_downloaded(repo, reproduce):
    assert shutil.which("node") is None or not subprocess.check_output(["node", "--version"]).startswith(
        b"v16."
    )
    manifest = json.dumps({"scripts": {"test": "mocha"}, "devDependencies": {"mocha": "*"}})
    test = "it('costs', () => require('assert').equal(require('../rate') + process.version.slice(0, 3), '{rate}v16'))\n"
    repo.now = datetime(2022, 1, 1, tzinfo=UTC)
    for rate in (1, 2):
        files = {"rate.js": f"module.exports = {rate}\n", "test/a.js": test.format(rate=rate)}
        repo.commit("Raise it", files | {"package.json": manifest, ".nvmrc": "16\n"})
    assert environment_of(only_proof(reproduce("--repeats", 1)))["toolchain"].startswith("16.")


NATIVE_RATE = (
    '#include <Python.h>\nstatic PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast"};\n'
    "PyMODINIT_FUNC PyInit_fast(void) {\n  PyObject *made = PyModule_Create(&module);\n"
    '  PyModule_AddIntConstant(made, "RATE", 1);\n  return made;\n}\n'
)
OUT_OF_TREE = {
    "meson-python:mesonpy": {
        "meson.build": "project('shop', 'c')\npy = import('python').find_installation(pure: false)\n"
        "py.extension_module('fast', 'shop/rate.c', install: true, subdir: 'shop')\n"
        "py.install_sources('shop/__init__.py', subdir: 'shop')\n"
    },
    "scikit-build-core:scikit_build_core.build": {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.18)\nproject(shop C)\n"
        "find_package(Python COMPONENTS Interpreter Development.Module REQUIRED)\n"
        "python_add_library(fast MODULE shop/rate.c WITH_SOABI)\ninstall(TARGETS fast DESTINATION shop)\n"
    },
}


@pytest.mark.parametrize("backend", OUT_OF_TREE)
def test_an_extension_that_meson_or_cmake_builds_follows_the_patch(repo, reproduce, backend):
    package, module = backend.split(":")
    manifest = f'[build-system]\nrequires = ["{package}"]\nbuild-backend = "{module}"\n[project]\nname = "shop"\nversion = "1"\n'
    files = {"pyproject.toml": manifest, "shop/__init__.py": "", "shop/rate.c": NATIVE_RATE}
    fix_rate(
        repo,
        "from shop import fast\ndef test_it():\n    assert fast.RATE == {rate}\n",
        files | OUT_OF_TREE[backend],
    )
    row = only_proof(reproduce("--keep-named"))
    assert (row["gold"]["root_cause_files"], environment_of(row)["repairs"]) == (["shop/rate.c"], [])


def test_a_python_is_taken_for_which_the_packages_have_wheels(repo, reproduce):
    files = PACKAGE | {".python-version": "3.12\n", "requirements.txt": "numpy==1.23.5\ndocopt==0.6.2\n"}
    fix_rate(
        repo,
        "import numpy, docopt\nfrom shop import rate\ndef test_it():\n    assert rate.RATE == {rate}\n",
        files,
    )
    assert environment_of(only_proof(reproduce("--keep-named")))["toolchain"].startswith("3.11.")


def test_an_upgrade_of_a_package_is_no_bug(repo, reproduce):
    repo.now = datetime(2024, 6, 1, tzinfo=UTC)
    test = "from shop import rate\ndef test_it():\n    assert rate.rate() == 1\n"
    for version, name, more in (
        ("20.9", "LegacyVersion", ""),
        ("24.0", "Version", "    assert rate.rate()\n"),
    ):
        code = f"from packaging import version\ndef rate():\n    return len([version.{name}('1')])\n"
        files = {
            "requirements.txt": f"packaging=={version}\n",
            "shop/rate.py": code,
            "tests/test_it.py": test + more,
        }
        repo.commit("Read versions as they are written now", PACKAGE | files)
    assert reproduce("--keep-named").reasons == ["dependency_upgrade"]


def npm_project(repo, manifest, tests, more=None):
    """A commit for each test, which checks that a rate of its own has been raised."""
    repo.now = datetime(2025, 7, 1, tzinfo=UTC)
    repo.write({"package.json": json.dumps(manifest)})
    subprocess.run(
        ["npm", "install", "--package-lock-only", "--ignore-scripts"],
        cwd=repo.path,
        check=True,
        capture_output=True,
    )
    rates = {f"src/rate{number}.js": "module.exports = 1\n" for number in range(len(tests))}
    repo.commit("Start", rates | (more or {}))
    for number, (path, test) in enumerate(zip(rates, tests, strict=True)):
        check = (
            f"it('is {number}', () => {{\n  {test}\n  require('assert').equal(require('../{path}'), 2)\n}})\n"
        )
        released = json.dumps(manifest | {"version": f"1.0.{number}"})
        repo.commit(
            f"Raise rate {number}",
            {path: "module.exports = 2\n", f"test/{number}.js": check, "package.json": released},
        )


def installs():
    return sum(log.read_text().count("$ npm ci") for log in Path("proven.logs").iterdir())


MOCHA = {
    "scripts": {"test": "mocha", "prepare": "exit 1"},
    "devDependencies": {"mocha": "10.8.2", "is-odd": "3.0.1"},
}


def test_commits_share_an_install_of_what_their_tests_use_and_no_more(repo, reproduce):
    # `ms` is not declared: Mocha brings it along.
    test = "require('ms'); require('assert').throws(() => require('is-' + 'odd'))"
    others = {".mocharc.json": '{"spec": "test/**/*.js"}', "test/broken.js": "it('loads', f)\n"}
    npm_project(repo, MOCHA, [test, test], others)
    done = reproduce("--keep-named")
    assert (len(done.kept), done.reasons, installs()) == (2, [], 1)


@pytest.mark.parametrize("spoil", ["writeFileSync(place, 'module.exports = 0')", "rmSync(place)"])
def test_what_a_test_does_to_a_package_is_undone(repo, reproduce, spoil):
    first = f"const place = require.resolve('is-odd'); require('fs').{spoil}"
    npm_project(repo, MOCHA, [first, "require('is-odd')(1)"])
    assert len(reproduce("--keep-named", "--repeats", 1).kept) == 2


def test_a_file_that_a_test_adds_to_a_package_is_deleted_without_another_install(repo, reproduce):
    # Vitest leaves tsconfig.tmp.tsbuildinfo in its own package.
    beside = "const fs = require('fs'), added = require.resolve('is-odd') + '.tmp'; "
    test = beside + "fs.mkdirSync(added); fs.writeFileSync(added + '/info', '')"
    npm_project(repo, MOCHA, [test, test])
    assert (len(reproduce("--keep-named", "--repeats", 1).kept), installs()) == (2, 1)
