"""C#."""

from curation.languages.language import Declaration, Fact, FileNames, Language
from curation.languages.minor import TEST_CLASS

_PROJECT = r".*\.(?:cs|fs|vb)proj"

LANGUAGE = Language(
    name="C#",
    extensions=("cs",),
    files=FileNames(
        test_classes=rf"{TEST_CLASS}\.cs",
        test_markers=r"\[(?:Test|TestCase|TestCaseSource|TestMethod|TestFixture|Fact|Theory)\b",
        generated=r".*\.(?:g|designer)\.cs",
        build_scripts=r".*\.(?:slnx?|props|targets|nuspec|snk|ruleset|DotSettings|cake|shfbproj)|AssemblyInfo\.cs"
        r"|global\.json|(?i:nuget\.config)",
        manifests=_PROJECT,
        declarations=(
            Declaration(_PROJECT, "<Project", Fact.PACKAGE),
            Declaration(
                _PROJECT,
                r'(?i)<IsTestProject>true|Include="(?:Microsoft\.NET\.Test\.Sdk|nunit|xunit)',
                Fact.TESTS,
            ),
        ),
    ),
)
