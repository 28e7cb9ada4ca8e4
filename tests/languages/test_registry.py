import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import curation
from curation.corpus.syntax import definitions
from curation.languages.registry import all_languages

GRAMMARS = [grammar for language in all_languages() for grammar in language.grammars]

RUBY = r"""
from curation.languages.language import Edits, FileNames, Imports, Language, Traces

LANGUAGE = Language(
    name="Ruby",
    extensions=("rb", "rake"),
    files=FileNames(tests=r".*_check\.rb"),
    traces=Traces(
        extensions=("rb",),
        read_function=lambda line, above: line.partition(":in ")[2].strip("'"),
        library_folders={"/gems/": "gems/"},
    ),
    imports=Imports(forms={"require_relative": r" '([^']+)'"}),
    edits=Edits(wiring_lines=("require_relative ",), common_words="elsif"),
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

assert language_of("a.rake") == "Ruby"
assert role_of("lib/a_check.rb") == "test"
assert role_of("lib/a_spec.rb") == "source"
assert find_frames("lib/cart.rb:3:in 'total'") == [Frame("lib/cart.rb", 3, "total")]
assert scrub("/var/lib/gems/rack/a.rb") == "gems/rack/a.rb"
assert code_lines(["require_relative 'cart'"], "a.rb") == []
assert names_in(["elsif total"]) == {"total"}
assert LANGUAGE_IMPORTS.imports_of("a.rb", "require_relative 'cart'") == [("cart", "cart")]
assert PUBLISHED_IMPORTS.imports_of("a.rb", "require_relative 'cart'") == []
"""


def test_one_module_defines_a_language_for_every_stage_and_overrides_the_table():
    Path("extra").mkdir()
    Path("extra/ruby.py").write_text(RUBY)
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
