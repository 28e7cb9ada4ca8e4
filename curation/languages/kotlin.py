"""Kotlin. `java.py` reads its stack frames."""

from curation.languages.language import FileNames, Language, Traces
from curation.languages.minor import TEST_CLASS

LANGUAGE = Language(
    name="Kotlin",
    extensions=("kt",),
    files=FileNames(test_classes=rf"{TEST_CLASS}\.kt"),
    traces=Traces(extensions=("kt", "kts")),
)
