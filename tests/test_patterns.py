"""Before 3.11.5, as in Debian 12, Python matches `(?:X)*+` wrongly. `(?>(?:X)*)` means the same, and works."""

import re
import subprocess
import sys
from pathlib import Path

import curation

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")
# Patterns that are put together from parts show only when they are compiled.
COMPILED = """
import importlib, pkgutil, re, sys
compile_ = re.compile
def shown(pattern, flags=0):
    if sys._getframe(1).f_globals["__name__"].startswith("curation."):
        print(repr(pattern))
    return compile_(pattern, flags)
re.compile = shown
import curation
for module in pkgutil.walk_packages(curation.__path__, "curation."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
from curation.languages.registry import all_languages
print(*(language.edits for language in all_languages()), sep="\\n")
"""


def test_no_group_is_repeated_possessively():
    sources = [path.read_text() for path in Path(curation.__file__).parent.rglob("*.py")]
    compiled = subprocess.check_output([sys.executable, "-c", COMPILED], text=True)
    assert "PRIVATE KEY" in compiled
    assert [
        line for text in (*sources, compiled) for line in text.split("\n") if POSSESSIVE_GROUP.search(line)
    ] == []
