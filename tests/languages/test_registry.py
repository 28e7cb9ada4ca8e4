import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import curation
from curation.corpus.syntax import definitions
from curation.languages.registry import all_languages

GRAMMARS = [grammar for language in all_languages() for grammar in language.grammars]

SWIFT = r"""
from curation.languages.language import Edits, FileNames, Imports, Language, Traces

LANGUAGE = Language(
    name="Swift",
    extensions=("swift", "swiftinterface"),
    files=FileNames(tests=r".*_check\.swift"),
    traces=Traces(
        extensions=("swift",),
        read_function=lambda line, above: line.partition(":in ")[2].strip("'"),
        library_folders={"/checkouts/": "checkouts/"},
    ),
    imports=Imports(forms={"bring_in": r" '([^']+)'"}),
    edits=Edits(wiring_lines=("bring_in ",), common_words="guard"),
)
"""
USES = """
import curation.languages
curation.languages.__path__.append("extra")

from curation.languages.file_kinds import language_of
from curation.languages.roles import role_of
from curation.logs.cleaning import scrub
from curation.languages.language import Frame
from curation.logs.frames import find_frames
from curation.mining.edits import code_lines, names_in
from curation.retrieval.imports import LANGUAGE_IMPORTS, PUBLISHED_IMPORTS

assert language_of("a.swiftinterface") == "Swift"
assert role_of("lib/a_check.swift") == "test"
assert role_of("lib/ATest.swift") == "source"
assert find_frames("lib/cart.swift:3:in 'total'") == [Frame("lib/cart.swift", 3, "total")]
assert scrub("/var/lib/checkouts/rack/a.swift") == "checkouts/rack/a.swift"
assert code_lines(["bring_in 'cart'"], "a.swift") == []
assert names_in(["guard total"]) == {"total"}
assert LANGUAGE_IMPORTS.imports_of("a.swift", "bring_in 'cart'") == [("cart", "cart")]
assert PUBLISHED_IMPORTS.imports_of("a.swift", "bring_in 'cart'") == []
"""


def test_one_module_defines_a_language_for_every_stage_and_overrides_the_table():
    Path("extra").mkdir()
    Path("extra/swift.py").write_text(SWIFT)
    project = Path(curation.__file__).parent.parent
    subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(project)!r})\n{USES}"], check=True
    )


def test_no_extension_or_dialect_is_claimed_twice():
    extensions = Counter(extension for language in all_languages() for extension in language.extensions)
    assert max(extensions.values()) == 1
    assert len({grammar.dialect for grammar in GRAMMARS}) == len(GRAMMARS)


@pytest.mark.parametrize("grammar", GRAMMARS, ids=lambda grammar: grammar.dialect)
def test_each_grammar_loads_and_has_the_nodes_that_it_lists(grammar):
    assert definitions("", grammar.dialect) == []
