"""What is left out of a build or an install, because the changed tests do not need it."""

import json

import pytest

from curation.environments import trimming
from curation.environments.declared import ci_versions
from curation.environments.ecosystem import ecosystems
from tests.support.projects import project_of


def test_rust_keeps_the_modules_and_crates_that_the_changed_tests_reach():
    manifest = (
        '[package]\nname = "shop"\n[dev-dependencies]\nsnap-box = "1"\nunused = "1"\nown = { path = "." }\n'
    )
    files = {
        "Cargo.toml": manifest,
        "tests/all/main.rs": "mod cart;\nmod tax;\nmod other;\n",
        "tests/all/cart.rs": "#[test]\nfn a() { super::tax::helper() }\n",
        "tests/all/tax.rs": "#[test]\nfn b() { snap_box::eq() }\n",
        "tests/all/other.rs": "#[test]\nfn c() { unused::f() }\n",
        "tests/apart.rs": "#[test]\nfn d() { unused::f() }\n",
    }
    edits = {
        path: file.text for path, file in trimming.of_rust(project_of(files, "tests/all/cart.rs")).items()
    }
    assert edits == {"tests/all/other.rs": "", "Cargo.toml": manifest.replace('unused = "1"\n', "")}
    assert trimming.of_rust(project_of(files, "tests/all/main.rs")) == {}


def test_maven_keeps_the_classes_that_the_changed_tests_the_helpers_or_the_build_name():
    texts = {
        "ATest": "@Test BTest",
        "BTest": "@Test",
        "CTest": "@Test",
        "DTest": "@Test",
        "ETest": "@Test",
        "Help": "DTest",
    }
    files = {f"src/test/java/{name}.java": text for name, text in texts.items()} | {
        "pom.xml": "**/CTest.class"
    }
    assert trimming.of_maven(project_of(files, "src/test/java/ATest.java")) == {
        "src/test/java/ETest.java": None
    }
    assert trimming.of_maven(project_of(files, "src/test/java/Help.java")) == {}


def test_cpp_keeps_the_file_with_main():
    files = {f"tests/{name}_test.cpp": "TEST(A, B) {}\n" for name in "abc"}
    files["tests/c_test.cpp"] += "int main() {}\n"
    assert list(trimming.of_native(project_of(files, "tests/a_test.cpp"))) == ["tests/b_test.cpp"]


def install_inputs(packages, version="1.0.0"):
    manifest = {"version": version, "devDependencies": {"mocha": "*", "eslint": "*"}}
    lock = {f"node_modules/{name}": {"version": version} for name, version in packages.items()}
    lock["node_modules/mocha"]["dependencies"] = {"ms": "*"}
    project = project_of(
        {"package.json": json.dumps(manifest), "package-lock.json": json.dumps({"packages": lock})}
    )
    node = ecosystems()["node"](project, "", "mocha")
    return node.install_inputs(node.first_plan(), project.files), node.helper_files(node.first_plan())


def test_only_a_change_to_what_the_tests_load_makes_another_install():
    packages = {"mocha": "10", "ms": "2", "eslint": "8"}
    assert install_inputs(packages) == install_inputs(packages | {"eslint": "9"}, version="1.0.1")
    assert install_inputs(packages) != install_inputs(packages | {"ms": "3"})


@pytest.mark.parametrize(
    ("matrix", "value"), [("go: [17, 18]", "1.${{ matrix.go }}.x"), ("v: ['1.17', '1.18']", "${{matrix.v}}")]
)
def test_a_version_in_ci_is_read_with_its_matrix_filled_in(matrix, value):
    workflow = f"test:\n  matrix:\n    {matrix}\n  steps:\n  - with:\n      go-version: {value}\n"
    project = project_of({".github/workflows/ci.yml": workflow})
    assert sorted(ci_versions(project, "go(?:-version)?")) == ["1.17", "1.18"]


@pytest.mark.parametrize(
    ("manager", "variable"),
    [("pnpm@11.0.0", "pnpm_config_registry"), ("yarn@4.1.0", "YARN_NPM_REGISTRY_SERVER")],
)
def test_each_package_manager_is_told_of_the_mirror_in_its_own_words(monkeypatch, manager, variable):
    monkeypatch.setenv("NPM_CONFIG_REGISTRY", "https://user:secret@mirror.example/npm")
    node = ecosystems()["node"](project_of({"package.json": json.dumps({"packageManager": manager})}))
    assert node.online_variables()[variable] == node.registry_url() == "https://mirror.example/npm"
