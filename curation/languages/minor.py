"""Languages of which arb knows only extensions and file names. A module of a language's own overrides its row."""

from curation.languages.language import FileNames, Language

# `FooTest`, `FooIT`, `FooSpec` and `TestFoo`, without the extension.
TEST_CLASS = r"(?:\w*[a-z0-9A-Z](?:Tests?|TestCase|IT|Spec)|Test[A-Z]\w*)"
# `foo_test` and `foo_spec`, without the extension.
TEST_SUFFIX = r".*_(?:test|tests|unittest|spec)"

MINOR_LANGUAGES = (
    Language(name="Objective-C", extensions=("m", "mm")),
    Language(
        name="Shell", extensions=("sh", "bash", "zsh", "fish"), files=FileNames(tests=rf"{TEST_SUFFIX}\.sh")
    ),
    Language(name="Swift", extensions=("swift",), files=FileNames(test_classes=rf"{TEST_CLASS}\.swift")),
)
