"""PHP."""

from curation.languages.language import Declaration, Fact, FileNames, Language
from curation.languages.minor import TEST_CLASS

LANGUAGE = Language(
    name="PHP",
    extensions=("php",),
    files=FileNames(
        test_classes=rf"{TEST_CLASS}\.php",
        test_helpers=r"bootstrap\.php|(?:Abstract\w*)?TestCase\w*\.php",
        test_markers=r"function test|@test\b|#\[Test\b|\b(?:it|test)\(['\"]",
        build_scripts=r"phpstan.*|phpunit.*|psalm.*|rector\.php",
        manifests=r"composer\.json",
        declarations=(
            Declaration(r"composer\.json", r'"autoload"\s*:([^}]*)', Fact.PACKAGE),
            Declaration(r"phpunit\.xml.*", r"(?s)<testsuites>(.*?)</testsuites>", Fact.TESTS),
        ),
    ),
)
