"""Groovy. `java.py` reads its stack frames."""

from curation.languages.language import FileNames, Language, Traces
from curation.languages.minor import TEST_CLASS

LANGUAGE = Language(
    name="Groovy",
    extensions=("groovy",),
    files=FileNames(test_classes=rf"{TEST_CLASS}\.groovy"),
    traces=Traces(extensions=("groovy",)),
)
