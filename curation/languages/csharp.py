"""C#."""

from curation.languages.language import FileNames, Language
from curation.languages.minor import TEST_CLASS

LANGUAGE = Language(
    name="C#",
    extensions=("cs",),
    files=FileNames(
        test_classes=rf"{TEST_CLASS}\.cs",
        test_markers=r"\[(?:Test|TestCase|TestCaseSource|TestMethod|TestFixture|Fact|Theory)\b",
        generated=r".*\.(?:g|designer)\.cs",
        build_scripts=r".*\.(?:slnx?|props|targets|nuspec|snk|ruleset|DotSettings|cake|shfbproj)|AssemblyInfo\.cs",
        manifests=r".*\.(?:cs|fs|vb)proj",
    ),
)
