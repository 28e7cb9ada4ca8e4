"""Ruby."""

from curation.languages.language import Declaration, Fact, FileNames, Language
from curation.languages.minor import TEST_SUFFIX

LANGUAGE = Language(
    name="Ruby",
    extensions=("rb",),
    files=FileNames(
        tests=r"(?:.*_(?:test|spec))\.rb",
        test_classes=rf"(?:test_.*|{TEST_SUFFIX})\.rb",
        test_helpers=r"(?:spec|test|rails)_helper\.rb|(?!test_)\w+_helper\.rb",
        test_markers=r"""(?m)^\s*(?:def test|(?:RSpec\.)?describe\b|(?:test|it)[ (]['"])""",
        build_scripts=r"Gemfile.*|Rakefile|Guardfile|extconf\.rb|.*\.rake",
        manifests=r".*\.gemspec",
        declarations=(Declaration(r".*\.gemspec", r"\.files *= *Dir(.*)", Fact.PACKAGE),),
    ),
)
