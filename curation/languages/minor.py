"""Languages of which arb knows only extensions and file names. A module of a language's own overrides its row."""

from curation.languages.language import FileNames, Language

# `FooTest`, `FooIT`, `FooSpec` and `TestFoo`, without the extension.
TEST_CLASS = r"(?:\w*[a-z0-9A-Z](?:Tests?|TestCase|IT|Spec)|Test[A-Z]\w*)"
JVM_TEST_MARKERS = r"@(?:\w*Test\w*|RunWith|Suite)\b|\bvoid test|\bclass \w+ *(?::|extends) *\w*(?:Spec|Suite|Specification)\b"
# `foo_test` and `foo_spec`, without the extension.
TEST_SUFFIX = r".*_(?:test|tests|unittest|spec)"

MINOR_LANGUAGES = (
    Language(name="Objective-C", extensions=("m", "mm")),
    Language(
        name="Shell", extensions=("sh", "bash", "zsh", "fish"), files=FileNames(tests=rf"{TEST_SUFFIX}\.sh")
    ),
    Language(name="Clojure", extensions=("clj", "cljs", "cljc")),
    Language(name="CUDA", extensions=("cu", "cuh")),
    Language(name="Dart", extensions=("dart",), files=FileNames(manifests=r"pubspec\.yaml")),
    Language(name="Elixir", extensions=("ex", "exs"), files=FileNames(manifests=r"mix\.exs")),
    Language(name="Haskell", extensions=("hs",)),
    Language(name="Lua", extensions=("lua",)),
    Language(name="Perl", extensions=("pl", "pm")),
    Language(name="Tcl", extensions=("tcl",), files=FileNames(test_markers=r"(?m)^\s*test\s")),
    Language(name="Zig", extensions=("zig",)),
    Language(name="Swift", extensions=("swift",), files=FileNames(test_classes=rf"{TEST_CLASS}\.swift")),
)
