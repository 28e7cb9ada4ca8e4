"""What arb reads from a commit's own files, with nothing installed."""

import json
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.environments import toolchains
from curation.environments.ecosystem import ecosystems
from curation.environments.failures import SetupFailure, SetupStage, first_cause
from curation.environments.node_packages import allows_node, package_manager, packages_to_build
from curation.environments.plan import Repair
from curation.environments.project import Project
from curation.environments.python_needs import PythonProject
from curation.languages.roles import Roles
from curation.repos.settings import read_settings
from curation.sandbox.tree import File

WORKFLOW = ".github/workflows/ci.yml"


def project(files, day="2021-06-01"):
    when = date.fromisoformat(day)
    return Project("acme/shop", {path: File(text.encode()) for path, text in files.items()}, [], when, when)


def workflow(setting):
    return {WORKFLOW: f"jobs:\n  test:\n    strategy:\n      matrix:\n        {setting}\n"}


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    """The toolchains of the machine, which has none until a test adds some."""
    versions = []

    def on_this_machine(kind):
        return [
            toolchains.Toolchain(name, version, Path("bin", name))
            for name, version in versions
            if name == kind.name
        ]

    monkeypatch.setattr(toolchains, "_installed", on_this_machine)
    return versions


@pytest.mark.parametrize(
    ("ecosystem", "files", "day", "expected"),
    [
        ("python", {}, "2021-06-01", "3.9"),
        ("python", {}, "2015-01-01", "3.6"),
        ("python", workflow("python-version: [3.9, 3.10, pypy-3.11, 3.12-dev]"), "2024-06-01", "3.10"),
        ("python", {"tox.ini": "[tox]\nenvlist = py{27,36,37}-unit, pypy38\n"}, "2021-06-01", "3.7"),
        ("python", {"setup.py": "'Programming Language :: Python :: 3.8',"}, "2023-06-01", "3.8"),
        ("python", {"pyproject.toml": '[project]\nrequires-python = ">=3.12"'}, "2024-01-01", "3.12"),
        (
            "python",
            {"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.7,<3.9"'},
            "2023-06-01",
            "3.8",
        ),
        ("python", {".python-version": "3.8.2\n"} | workflow("python: [3.9]"), "2021-06-01", "3.8"),
        ("node", {}, "2022-12-01", "18"),
        ("node", {".nvmrc": "v16.3.0\n"}, "2024-12-01", "16"),
        ("node", {"package.json": '{"engines": {"node": "^14.18 || >=16 <18"}}'}, "2024-12-01", "16"),
        ("node", {".circleci/config.yml": "test:\n  - image: circleci/node:16.1\n"}, "2024-12-01", "16"),
        (
            "maven",
            {".travis.yml": "jdk:\n  - oraclejdk7\n  - openjdk8\nscript: mvn test\n"},
            "2023-01-01",
            "8",
        ),
        ("maven", workflow("java: [11, 17]"), "2025-01-01", "17"),
        ("go", workflow("go: [1.19.x, '1.20']") | {"go.mod": "go 1.18\n"}, "2024-01-01", "1.20"),
        ("go", {"go.mod": "go 1.22\n"}, "2024-01-01", "1.22"),
        ("rust", {"rust-toolchain.toml": '[toolchain]\nchannel = "1.74.1"\n'}, "2025-01-01", "1.74"),
        ("rust", {}, "2024-01-01", "1.75"),
    ],
)
def test_the_toolchain_follows_from_what_the_commit_declares_and_its_day(ecosystem, files, day, expected):
    assert ecosystems()[ecosystem](project(files, day)).first_plan().toolchain == expected


@pytest.mark.parametrize(("least", "choices"), [("1.60", ["", "1.75"]), ("1.91", ["1.91"])])
def test_the_machines_own_rust_comes_first_if_it_is_recent_enough(installed, least, choices):
    installed.append(("rust", "1.90.0"))
    files = {"Cargo.toml": f'[package]\nrust-version = "{least}"\n'}
    assert ecosystems()["rust"](project(files, "2024-01-01")).toolchain_choices() == choices


def test_the_lists_for_tests_are_found_in_each_tools_own_place():
    pyproject = """
[dependency-groups]
tests = [{include-group = "base"}]
base = ["anyio"]
docs = ["sphinx"]
[tool.poetry.group.test.dependencies]
httpx = {version = "^0.2", extras = ["cli"]}
helper = {path = "../helper"}
[tool.pdm.dev-dependencies]
testing = ["freezegun>=1", "-e file:///elsewhere"]
[tool.hatch.envs.test]
features = ["yaml"]
"""
    files = {
        "pyproject.toml": pyproject,
        "tox.ini": "[testenv]\nextras = speed\ndeps =\n    mock\n    old: six<1\n    -r{toxinidir}/ci/pins.txt\n",
        WORKFLOW: "run: pip install -e .[cli,docs] -r ci/more.txt -r ci/docs.txt && pytest",
    }
    files |= dict.fromkeys(
        ["ci/pins.txt", "ci/more.txt", "ci/docs.txt", "requirements-test.txt", "requirements-dev.txt"], ""
    )
    needs = PythonProject(project(files), "").needs()
    assert needs.groups == ["tests"]
    assert needs.requirements == ["freezegun>=1", "httpx[cli]", "mock"]
    assert needs.requirement_files == ["requirements-test.txt", "ci/pins.txt", "ci/more.txt"]
    assert needs.extras == ["cli", "speed", "test", "testing", "tests", "yaml"]


@pytest.mark.parametrize(
    ("files", "package"),
    [
        ({"package.json": '{"packageManager": "pnpm@7.9.5+sha512.abc"}', "pnpm-lock.yaml": ""}, "pnpm@7.9.5"),
        ({"pnpm-lock.yaml": "lockfileVersion: 5.3\n"}, "pnpm@6"),
        ({"pnpm-lock.yaml": "---\nlockfileVersion: '9.0'\n---\nlockfileVersion: '9.0'\n"}, "pnpm@>=11"),
        ({"yarn.lock": "# yarn lockfile v1\n"}, "yarn@1"),
        ({"yarn.lock": "__metadata:\n  version: 6\n"}, "@yarnpkg/cli-dist@3"),
        ({"package.json": '{"packageManager": "yarn@4.1.0"}'}, "@yarnpkg/cli-dist@4.1.0"),
        ({"package.json": '{"packageManager": "yarn@1.22.19"}'}, "yarn@1.22.19"),
        ({"package.json": '{"packageManager": "yarn@2.0.0-rc.1"}'}, "@yarnpkg/cli-dist@2.0.0-rc.1"),
        (
            {
                "yarn.lock": "",
                "package.json": '{"devEngines": {"packageManager": {"name": "yarn", "version": "<2"}}}',
            },
            "yarn@<2",
        ),
        ({"package-lock.json": "{}"}, "npm@"),
    ],
)
def test_the_package_manager_is_the_one_that_wrote_the_lock_file(files, package):
    assert package_manager(project(files), "").package == package


def node_majors(wanted):
    manifest = project({"package.json": json.dumps({"engines": {"node": wanted}})})
    return [major for major in (14, 16, 18, 20, 22) if allows_node(manifest, "", str(major))]


@pytest.mark.parametrize(
    ("wanted", "majors"),
    [
        (">=18.12", [18, 20, 22]),
        ("^20.19 || >=22.12", [20, 22]),
        ("~16.4", [16]),
        ("<18.5", [14, 16, 18]),
        ("<18", [14, 16]),
        (">18", [20, 22]),
        (">18.2.3 <18.2.5", [18]),
        (">18.2.3 <18.2.4", []),
        ("14 - 16", [14, 16]),
        (">= v16.0.0 < 20", [16, 18]),
        ("20.x", [20]),
        (20, [20]),
        ("*", [14, 16, 18, 20, 22]),
        ("", [14, 16, 18, 20, 22]),
        ("the latest", [14, 16, 18, 20, 22]),
    ],
)
def test_a_major_version_of_node_is_allowed_when_some_release_of_it_is(wanted, majors):
    assert node_majors(wanted) == majors


@given(st.lists(st.sampled_from([*"<>=^~|.-+*xv ", "||", " - ", "0", "18", "rc"])).map("".join))
def test_no_junk_in_a_range_takes_away_what_another_alternative_allows(junk):
    assert 20 in node_majors(f"20 || {junk}")


@pytest.mark.parametrize(
    ("glob", "members"),
    [
        ("packages/*", ["packages/a"]),
        ("./packages/*/", ["packages/a"]),
        ("packages/**", ["packages/a/b", "packages/a"]),
        ("packages/**/a", ["packages/a"]),
        ("a", ["a"]),
        ("packages/[z-a]", []),
    ],
)
def test_a_workspace_glob_names_folders_from_the_top_and_none_inside_them(glob, members):
    files = {"pnpm-workspace.yaml": json.dumps({"packages": [glob]})}
    for folder in ("a", "packages/a", "packages/a/b"):
        manifest = {"name": folder, "main": "dist/index.js", "scripts": {"build": "tsc"}}
        files[f"{folder}/package.json"] = json.dumps(manifest)
    assert packages_to_build(project(files), "") == members


def test_the_repositorys_own_roles_say_what_a_node_build_reads():
    node = ecosystems()["node"]
    assert not node(project({})).is_build_input("docs/render.js")
    assert node(replace(project({}), roles=Roles({"source": ["docs/*"]}))).is_build_input("docs/render.js")


def test_packages_are_built_after_those_that_they_need():
    def package(name, **more):
        return json.dumps({"name": name, "main": "dist/index.js", "scripts": {"build": "tsc"}, **more})

    files = {
        "package.json": '{"workspaces": ["packages/*"]}',
        "packages/app/package.json": package("app", dependencies={"core": "*"}),
        "packages/core/package.json": package("core"),
        "packages/core/test/fixture/package.json": package("fixture"),
        "packages/plain/package.json": package("plain", main="./index.js"),
        "packages/plain/index.js": "",
    }
    assert packages_to_build(project(files), "") == ["packages/core", "packages/app"]


@pytest.mark.parametrize(
    ("ecosystem", "stage", "output", "repair"),
    [
        (
            "python",
            SetupStage.TESTS,
            "E   ModuleNotFoundError: No module named 'yaml'",
            Repair("add_package", "PyYAML"),
        ),
        ("python", SetupStage.TESTS, "E   ModuleNotFoundError: No module named 'shop'", None),
        (
            "python",
            SetupStage.TESTS,
            "error: unrecognized arguments: --cov=shop",
            Repair("add_package", "pytest-cov"),
        ),
        (
            "python",
            SetupStage.INSTALL,
            "× Failed to build `typed-ast==1.4.0`",
            Repair("newer_package", "typed-ast"),
        ),
        (
            "python",
            SetupStage.INSTALL,
            "error: Failed to parse metadata from built wheel\n  cause: Invalid version",
            Repair("later_backend"),
        ),
        (
            "node",
            SetupStage.INSTALL,
            'error Error: https://registry.example/@acme/left-pad/-/left-pad-1.0.8.tgz: Request failed "404 Not Found"',
            Repair("next_version", "@acme/left-pad@1.0.8"),
        ),
        ("node", SetupStage.INSTALL, "npm error code ETARGET", Repair("days_later", "1")),
        (
            "node",
            SetupStage.INSTALL,
            "npm ERR! command failed\nnpm ERR! command sh -c node install.js",
            Repair("no_scripts"),
        ),
        (
            "go",
            SetupStage.INSTALL,
            "go: go.mod requires go >= 1.23.1 (running go 1.22)",
            Repair("toolchain", "1.23.1"),
        ),
        (
            "maven",
            SetupStage.INSTALL,
            "[ERROR] error: release version 16 not supported",
            Repair("toolchain", "17"),
        ),
        (
            "maven",
            SetupStage.TESTS,
            "Failed to execute goal com.x:bnd-maven-plugin:1:run",
            Repair("skip_plugin", "bnd"),
        ),
    ],
)
def test_a_failure_points_to_its_repair(ecosystem, stage, output, repair):
    kind = ecosystems()[ecosystem](project({"shop/__init__.py": ""}))
    assert next(kind.repairs(kind.first_plan(), SetupFailure(stage, "step", output)), None) == repair


def test_the_cause_of_a_failed_build_is_quoted_and_not_the_advice_after_it():
    output = "compiling\n[ERROR] Shop.java:3: cannot find symbol\n" + "[ERROR] see the manual\n" * 20
    assert first_cause(output).startswith("[ERROR] Shop.java:3: cannot find symbol")


NAMES = [
    WORKFLOW,
    "pyproject.toml",
    "package.json",
    "tox.ini",
    "Cargo.toml",
    "go.mod",
    ".nvmrc",
    "pnpm-workspace.yaml",
]
PIECES = [
    "[project]\n",
    "[tool]\n",
    "poetry = 1\n",
    "test: ",
    "- ",
    "python: ",
    "3.9",
    "[",
    "]",
    "{",
    "}",
    '"',
    "\n",
    "&a ",
]


@given(st.dictionaries(st.sampled_from(NAMES), st.lists(st.sampled_from(PIECES)).map("".join)))
def test_any_files_give_a_plan(files):
    for name, kind in ecosystems().items():
        assert kind(project(files)).first_plan().ecosystem == name


def test_settings_can_differ_by_period():
    Path("shop.toml").write_text(
        '[tests]\ntimeout = 5\ntoolchain = "3.12"\n'
        '[[tests.periods]]\nuntil = 2021-12-31\ntoolchain = "3.8"\n'
        '[[tests.periods]]\nsince = "2021-12-31"\npackages = ["numpy<2"]\n'
    )
    tests = read_settings(Path("shop.toml")).tests
    on_days = [tests.on(day) for day in (date(2020, 1, 1), date(2021, 12, 31), date(2022, 1, 1))]
    assert [(settings.timeout, settings.toolchain, settings.packages) for settings in on_days] == [
        (5, "3.8", None),
        (5, "3.8", ["numpy<2"]),
        (5, "3.12", ["numpy<2"]),
    ]


def test_a_version_without_quotes_is_refused_since_toml_reads_3_10_as_3_1(arb, repo):
    repo.commit("Start", {"a.py": ""})
    Path("shop.toml").write_text("[tests]\ntoolchain = 3.10\n")
    error = arb(
        "mine", "acme/shop", "--task", "trace2code", "--out", "o.jsonl", "--config", "shop.toml", code=1
    ).err
    assert "shop.toml:2: tests.toolchain" in error
