"""Scala. `java.py` reads its stack frames."""

from curation.languages.language import FileNames, Language, Traces
from curation.languages.minor import TEST_CLASS

LANGUAGE = Language(
    name="Scala",
    extensions=("scala",),
    files=FileNames(test_classes=rf"{TEST_CLASS}\.scala"),
    traces=Traces(extensions=("scala",)),
)
