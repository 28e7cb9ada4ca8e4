"""Each tool for real, in the sandbox: a fix of three files, of which two are needed together."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from curation.languages.roles import Roles
from curation.proving.runner import runner_for, runners
from tests.support.projects import project_of

POM = """<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
<scope>test</scope></dependency></dependencies></project>"""
GRADLE = "apply plugin: 'java'\nrepositories { mavenCentral() }\ndependencies { testImplementation 'junit:junit:4.13.2' }\n"
JAVA = (
    (
        "src/main/java/shop/{Name}.java",
        "package shop;\npublic class {Name} {{ public static int {name}() {{ return {n}; }} }}\n",
    ),
    (
        "src/test/java/shop/SumTest.java",
        "package shop;\npublic class SumTest {{\n@org.junit.Test public void steady() {{}}\n"
        "@org.junit.Test public void adds() {{ org.junit.Assert.assertEquals({n}, Left.left() + Right.right()); }}\n}}\n",
    ),
)
KARMA_PACKAGES = {"karma": "6.4.4", "karma-mocha": "2.0.1", "mocha": "10.8.2"}
KARMA = "module.exports = (c) => c.set({ frameworks: ['mocha'], files: ['src/*.js', 'test/**/*.test.js'] })\n"
MANAGE = """import os, sys
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line(sys.argv)
"""


def native(find, library, include, tests):
    lists = f"""cmake_minimum_required(VERSION 3.16)
project(shop CXX)
option(SHOP_CHECKS "Build the tests" OFF)
add_library(shop src/left.cpp src/right.cpp src/spare.cpp)
if(SHOP_CHECKS)
  enable_testing()
  {find}
  add_executable(sums tests/sum_test.cpp)
  target_link_libraries(sums shop {library})
  add_test(NAME sums COMMAND sums)
endif()
"""
    source = ("src/{name}.cpp", "int {name}() {{ return {n}; }}\n")
    return (
        {"CMakeLists.txt": lists},
        source,
        ("tests/sum_test.cpp", f"{include}\nint left();\nint right();\n{tests}"),
    )


PROJECTS = {
    "pytest": (
        # The package that is declared shares its name with ours, and must lose to the tree.
        {"pyproject.toml": '[project]\nname = "shop"\ndependencies = ["six"]\n', "src/six/__init__.py": ""},
        ("src/six/{name}.py", "def {name}():\n    return {n}\n"),
        (
            "tests/test_sum.py",
            "from six import left, right\ndef test_steady(): pass\n"
            "def test_adds():\n    assert left.left() + right.right() == {n}\n",
        ),
    ),
    "go": (
        {"go.mod": "module example.org/shop\n\ngo 1.18\n"},
        ("{name}.go", "package shop\n\nfunc {Name}() int {{ return {n} }}\n"),
        (
            "sum_test.go",
            'package shop\n\nimport "testing"\n\nfunc TestSteady(t *testing.T) {{}}\n'
            'func TestAdds(t *testing.T) {{\n\tif Left()+Right() != {n} {{\n\t\tt.Errorf("want {n}")\n\t}}\n}}\n',
        ),
    ),
    "cargo": (
        {
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nitoa = "1"\n',
            "src/lib.rs": "pub mod left;\npub mod right;\npub mod spare;\n",
        },
        ("src/{name}.rs", "pub fn {name}() -> i32 {{ {n} }}\n"),
        (
            "tests/sum.rs",
            "#[test]\nfn steady() {{}}\n"
            "#[test]\nfn adds() {{ assert_eq!(shop::left::left() + shop::right::right(), {n}); }}\n",
        ),
    ),
    "vitest": (
        {
            "package.json": json.dumps(
                {"type": "module", "devDependencies": {"vitest": "3.2.4", "vite": "6.3.5"}}
            )
        },
        ("src/{name}.js", "export const {name} = () => {n}\n"),
        (
            "test/sum.test.js",
            "import {{ describe, test, expect }} from 'vitest'\nimport {{ left }} from '../src/left'\n"
            "import {{ right }} from '../src/right'\ntest('steady', () => {{}})\n"
            "describe('sum (a+b)', () => test('adds', () => expect(left() + right()).toBe({n})))\n",
        ),
    ),
    "jest": (
        {"package.json": json.dumps({"devDependencies": {"jest": "29.7.0"}})},
        ("src/{name}.js", "module.exports = () => {n}\n"),
        (
            "test/sum.test.js",
            "const left = require('../src/left')\nconst right = require('../src/right')\n"
            "test('steady', () => {{}})\ntest('adds', () => expect(left() + right()).toBe({n}))\n",
        ),
    ),
    "mocha": (
        {
            "package.json": json.dumps(
                {"scripts": {"test": "mocha --ui tdd test"}, "devDependencies": {"mocha": "^10"}}
            )
        },
        ("src/{name}.js", "module.exports = () => {n}\n"),
        (
            "test/sum.js",
            "test('steady', () => {{}})\nsuite('sum (a+b)', () => test('adds', () =>\n"
            "  require('assert').strictEqual(require('../src/left')() + require('../src/right')(), {n})))\n",
        ),
    ),
    "node": (
        {"package.json": json.dumps({"scripts": {"test": "node --test"}})},
        ("src/{name}.js", "module.exports = () => {n}\n"),
        (
            "test/sum.test.js",
            "const {{ describe, it }} = require('node:test')\nit('steady', () => {{}})\n"
            "describe('sum (a+b)', () => {{ it('adds', () =>\n"
            "  require('assert').strictEqual(require('../src/left')() + require('../src/right')(), {n})) }})\n",
        ),
    ),
    "karma": (
        {"package.json": json.dumps({"devDependencies": KARMA_PACKAGES}), "karma.conf.js": KARMA},
        ("src/{name}.js", "window.{name} = () => {n}\n"),
        (
            "test/sum.test.js",
            "it('steady', () => {{}})\ndescribe('sum (a+b)', () => {{\n  it('adds', () => {{\n"
            "    if (left() + right() !== {n}) throw new Error('expected {n}')\n  }})\n}})\n",
        ),
    ),
    "django": (
        {"requirements.txt": "django==4.2.23\n", "manage.py": MANAGE, "settings.py": "SECRET_KEY = 'x'\n"},
        ("shop/{name}.py", "def {name}():\n    return {n}\n"),
        (
            "tests/test_sum.py",
            "from django.test import SimpleTestCase\nfrom shop import left, right\nclass Sums(SimpleTestCase):\n"
            "    def test_steady(self): pass\n    def test_adds(self):\n        with self.subTest():\n"
            "            self.assertEqual(left.left() + right.right(), {n})\n",
        ),
    ),
    "cmake+googletest": native(
        "find_package(GTest REQUIRED)",
        "GTest::gtest_main",
        "#include <gtest/gtest.h>",
        "TEST(Sum, steady) {{}}\nTEST(Sum, adds) {{\n  EXPECT_EQ(left() + right(), {n});\n}}\n",
    ),
    "cmake+catch2": native(
        "find_package(Catch2 3 REQUIRED)",
        "Catch2::Catch2WithMain",
        "#include <catch2/catch_test_macros.hpp>",
        'TEST_CASE("steady") {{}}\nTEST_CASE("a, b [sum] adds") {{\n  REQUIRE(left() + right() == {n});\n}}\n',
    ),
    "cmake+doctest": native(
        "find_package(doctest REQUIRED)",
        "doctest::doctest",
        "#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include <doctest/doctest.h>",
        'TEST_CASE("steady") {{}}\nTEST_CASE("a, b adds")\n{{\n  CHECK(left() + right() == {n});\n}}\n',
    ),
    "maven": ({"pom.xml": POM}, *JAVA),
    "gradle": ({"build.gradle": GRADLE}, *JAVA),
}


def files_of(tool, n):
    others, (path, source), (test_path, test) = PROJECTS[tool]
    names = [{"name": name, "Name": name.title(), "n": n} for name in ("left", "right", "spare")]
    sources = {path.format(**name): source.format(**name) for name in names}
    return others | sources | {test_path: test.format(n=2 * n)}


@pytest.mark.full
@pytest.mark.parametrize("tool", PROJECTS)
def test_the_tool_proves_two_of_three_files(repo, reproduce, exported, tool):
    repo.now = datetime(2025, 7, 1, tzinfo=UTC)
    repo.commit("Start", files_of(tool, 1))
    repo.commit("Count higher", files_of(tool, 21))
    done = reproduce("--repeats", 1)
    assert [(row["reason"], row["detail"]) for row in done.dropped] == []
    gold = done.kept[0]["gold"]
    evidence = done.kept[0]["metadata"]["evidence"]
    assert [path.lower().split("/")[-1].split(".")[0] for path in gold["root_cause_files"]] == [
        "left",
        "right",
    ]
    assert evidence["runner"] == tool.partition("+")[0]
    assert [test.lower()[-4:] for test in evidence["fail_to_pass"]] == ["adds"]
    assert [[test.lower()[-4:] for test in tests] for tests in exported()] == [["adds"], ["eady"]]
    assert "42" in done.kept[0]["query"]["failure_excerpt"]
    [source] = done.kept[0]["query_context"]["failing_tests"]
    assert "42" in source["text"]
    assert "teady" not in source["text"]


@pytest.mark.full
def test_maven_runs_tests_of_which_none_compiled_when_it_fetched_its_plug_ins(repo, reproduce):
    repo.now = datetime(2025, 7, 1, tzinfo=UTC)
    files = files_of("maven", 1)
    repo.commit("Start", files)
    renamed = {path: text.replace("left()", "first()") for path, text in files.items()}
    repo.commit("Name it for its place", renamed)
    done = reproduce("--repeats", 1, "--hunk-runs", 0, "--keep-named")
    assert [(row["reason"], row["detail"]) for row in done.dropped] == []
    assert done.kept[0]["gold"]["root_cause_files"] == ["src/main/java/shop/Left.java"]


@pytest.mark.full
def test_a_compile_error_caused_by_the_new_test_is_a_failure_of_its_own_kind(repo, reproduce):
    files = files_of("go", 1)
    repo.commit("Start", files)
    repo.append(
        "Add",
        {
            "spare.go": "func Extra() int { return 1 }\n",
            "sum_test.go": "func TestX(t *testing.T) { Extra() }\n",
        },
    )
    [row] = reproduce().kept
    assert (row["gold"]["root_cause_files"], row["metadata"]["evidence"]["failure_kind"]) == (
        ["spare.go"],
        "compile_error",
    )


@pytest.mark.full
def test_a_broken_install_is_told_from_a_failure(repo, reproduce):
    broken = {"Cargo.toml": PROJECTS["cargo"][0]["Cargo.toml"].replace('"1"', '{ path = "gone" }')}
    repo.commit("Start", files_of("cargo", 1) | broken)
    repo.commit("Count higher", files_of("cargo", 2) | broken)
    [row] = reproduce().dropped
    assert (row["reason"], "gone" in row["detail"]) == ("broken_environment", True)


@pytest.mark.parametrize(
    ("tool", "texts"),
    [
        ("pytest", {"setup.py": "", "docs/test_prices.py": "def test_all(): open('prices.csv')"}),
        ("mocha", {"package.json": '{"devDependencies": {"mocha": "10"}}', "qa/all.js": "it('prices.csv')"}),
    ],
)
def test_the_repositorys_own_roles_say_which_tests_may_use_changed_data(tool, texts):
    project = project_of(texts | {"data/prices.csv": "1"}, "data/prices.csv")
    assert runner_for(project) is None
    assert runner_for(replace(project, roles=Roles({"test": ["docs/*", "qa/*"]}))).name == tool


def test_pytest_takes_no_project_from_what_the_repository_calls_a_fixture():
    project = project_of({"setup.py": "", "cases/setup.py": "", "cases/test_a.py": ""}, "cases/test_a.py")
    runner = runners()["pytest"]
    assert runner(project).project_folder() == "cases"
    assert runner(replace(project, roles=Roles({"fixture": ["cases/*"]}))).project_folder() == ""
