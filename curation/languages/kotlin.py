"""Kotlin. `java.py` reads its stack frames."""

from curation.languages.language import FileNames, Language, Traces
from curation.languages.minor import JVM_TEST_MARKERS, TEST_CLASS

LANGUAGE = Language(
    name="Kotlin",
    extensions=("kt",),
    files=FileNames(test_classes=rf"{TEST_CLASS}\.kt", test_markers=JVM_TEST_MARKERS),
    traces=Traces(extensions=("kt", "kts")),
)
