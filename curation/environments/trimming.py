"""Compilers build all of a project's tests to run one. These say what the changed tests can do without."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from curation.environments.native import SOURCES
from curation.environments.project import Project
from curation.languages.file_kinds import Role
from curation.languages.rust import TEST_ATTRIBUTE
from curation.sandbox.tree import Edits, File

_WORD = re.compile(r"\w+")
_RUST_TEST = re.compile(TEST_ATTRIBUTE)
_DEV_DEPENDENCIES = re.compile(r"(?ms)^\[dev-dependencies\]\n.*?(?=^\[|\Z)")
_ONE_LINE_DEPENDENCY = re.compile(r'(?m)^([\w-]+) *= *(?:"[^"\n]*"|\{(?![^\n]*\bpath\b)[^\n]*\}) *(?:#.*)?\n')
_NATIVE_TEST = re.compile(r"(?m)^[ \t]*\w*(?:TEST|SCENARIO)\w* *\(")
_NATIVE_MAIN = re.compile(r"\bmain *\(|_CONFIG_(?:MAIN|RUNNER|IMPLEMENT)|REGISTER_(?:LISTENER|REPORTER)")
_JAVA_TEST_SOURCE = re.compile(r"(?:.*/)?src/test/java/.*(?<!-info)\.java")
_JAVA_TEST = re.compile(r"@(?:\w+\.)*(?:\w*Test|RunWith)\b|\bextends \w*Test\w*\b")
# Error Prone takes several times as long as the compiler that it runs in, and it needs a JVM of its own.
_ERROR_PRONE = re.compile(
    r"<(arg|compilerArg)>\s*(?:-Xplugin:ErrorProne|-J--add-)[^<]*(?:<!--.*?-->[^<]*)*</\1>|<fork>true</fork>"
    r"|<path>\s*<groupId>com\.google\.errorprone</groupId>.*?</path>|<failOnWarning>true</failOnWarning>",
    re.DOTALL,
)


def unreached(
    project: Project, paths: Collection[str], roots: Iterable[str], words: Callable[[str], Iterable[str]]
) -> set[str]:
    """Returns those of the paths whose stem is named neither in the roots, nor in a file that those lead to."""
    by_stem: dict[str, list[str]] = {}
    for path in paths:
        by_stem.setdefault(posixpath.basename(path).partition(".")[0], []).append(path)
    reached = set(roots)
    pending = list(reached)
    while pending:
        named = {path for word in words(project.text(pending.pop())) for path in by_stem.pop(word, ())}
        pending += named - reached
        reached |= named
    return set(paths) - reached


def of_rust(project: Project) -> Edits:
    """Empties the other modules of a test program, and leaves out the crates that only other programs use."""
    changed = project.tests_ending(".rs")
    packages = {project.nearest(path, "Cargo.toml") or "" for path in changed}
    if len(packages) != 1:
        return {}
    package = packages.pop()
    sources = [path for path in project.files if path.endswith(".rs")]
    tests, code = (posixpath.join(package, name) for name in ("tests/", "src/"))
    if all(path.startswith(code) for path in changed):
        built, emptied = {path for path in sources if path.startswith(code)}, set[str]()
    elif all(path.startswith(tests) and _RUST_TEST.search(project.text(path)) for path in changed):
        built = _of_same_programs(
            project, changed, [path for path in sources if path.startswith(tests)], tests
        )
        modules = {path for path in built if _is_only_tests(project.text(path))}
        emptied = unreached(project, modules, {*changed, *(built - modules)}, re.compile(r"(\w+)::").findall)
    else:
        return {}
    used = {word for path in built - emptied for word in _WORD.findall(project.text(path))}
    edits = {path: File(b"") for path in emptied}
    manifest = project.text(package, "Cargo.toml")

    def if_used(line: re.Match[str]) -> str:
        # One that the manifest names twice may switch on a feature of another.
        return line[0] if line[1].replace("-", "_") in used or manifest.count(line[1]) > 1 else ""

    lean = _DEV_DEPENDENCIES.sub(lambda table: _ONE_LINE_DEPENDENCY.sub(if_used, table[0]), manifest)
    return edits | ({posixpath.join(package, "Cargo.toml"): File(lean.encode())} if lean != manifest else {})


def _of_same_programs(
    project: Project, changed: Sequence[str], sources: Sequence[str], tests: str
) -> set[str]:
    """Each file at the top of tests/ is a program, and so is each folder there with a main.rs. The rest are shared."""
    tops = {path: path.removeprefix(tests).split("/")[0] for path in sources}
    programs = {top for top in tops.values() if top.endswith(".rs") or project.has(tests, top, "main.rs")}
    others = programs - {tops[path] for path in changed}
    return {path for path in sources if tops[path] not in others}


def _is_only_tests(text: str) -> bool:
    return bool(_RUST_TEST.search(text)) and not re.search(r"\bmod \w+;|automod|macro_rules!", text)


def of_native(project: Project) -> Edits:
    """Empties the other files of GoogleTest, Catch2 or doctest cases. Should one be missed, the link fails."""
    if not any(_NATIVE_TEST.search(project.text(path)) for path in project.tests_ending(*SOURCES)):
        return {}
    tests = project.roles.having([Role.TEST], [path for path in project.files if path.endswith(SOURCES)])
    included = {name for path in tests for name in re.findall(r'#include "(?:.*/)?(.*)"', project.text(path))}
    return {
        path: File(b"")
        for path in tests
        if path not in project.tests
        and posixpath.basename(path) not in included
        and _NATIVE_TEST.search(project.text(path))
        and not _NATIVE_MAIN.search(project.text(path))
    }


def of_maven(project: Project) -> Edits:
    """Leaves out the test classes that neither the changed ones nor the build name, and the lints."""
    poms = [path for path in project.files if posixpath.basename(path) == "pom.xml"]
    edits: dict[str, File | None] = {
        path: File(_ERROR_PRONE.sub("", project.text(path)).encode())
        for path in poms
        if "-Xplugin:ErrorProne" in project.text(path)
    }
    changed = project.tests_ending(".java")
    if any(_JAVA_TEST.search(text) and "abstract class" not in text for text in map(project.text, changed)):
        sources = list(filter(_JAVA_TEST_SOURCE.fullmatch, project.files))
        tests = [path for path in sources if _JAVA_TEST.search(project.text(path))]
        roots = {*changed, *poms, *project.tests} | (set(sources) - set(tests))
        edits |= dict.fromkeys(unreached(project, tests, roots, _WORD.findall))
    return edits
