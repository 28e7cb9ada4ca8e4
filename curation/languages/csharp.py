"""C#."""

import re
from collections.abc import Iterator

from curation.languages.language import (
    SLASH_COMMENTS,
    Declaration,
    Edits,
    Fact,
    FileNames,
    Frame,
    Grammar,
    Imports,
    Language,
    Traces,
)
from curation.languages.minor import TEST_CLASS

_PROJECT = r".*\.(?:cs|fs|vb)proj"
# Not `using var x = ...` or `using (...)`, which are statements.
_USING = r"(?:global )?using (?:static |\w++ = )?([\w.]++);"
_USING_LINE = re.compile(rf"^\ufeff?[ \t]*+{_USING}", re.MULTILINE)
_FRAME = re.compile(
    r"\s*+at (?P<method>[^\s(]++) ?\([^)]*+\)(?: \[0x\w++\])?"
    r" in (?P<path>.{1,500}?\.cs):(?:line )?(?P<line>\d{1,9})"
)
_MODIFIERS = (
    "public protected private internal static sealed abstract virtual override partial async readonly"
)
_MODIFIER = f"(?:(?:{'|'.join(_MODIFIERS.split())}) )"


def _read_paths(text: str) -> Iterator[list[str]]:
    """A `using` names a namespace or a type. A project's folder may leave out the root namespace."""
    for name in _USING_LINE.findall(text):
        parts = name.split(".")
        if parts[0] != "System":
            endings = ["/".join(parts[start:]) for start in range(min(len(parts), 3))]
            yield [path for ending in endings for path in (f"{ending}/*", f"{ending}.cs")]


def _read_frame(line: str) -> Frame | None:
    match = _FRAME.match(line)
    return Frame(match["path"], int(match["line"]), match["method"]) if match else None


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
    grammars=(
        Grammar(
            dialect="csharp",
            extensions=("cs",),
            package="tree_sitter_c_sharp",
            functions=("method_declaration", "constructor_declaration", "property_declaration"),
            types=tuple(
                f"{kind}_declaration"
                for kind in ("class", "struct", "interface", "enum", "record", "delegate")
            ),
        ),
    ),
    traces=Traces(
        extensions=("cs",),
        read_frame=_read_frame,
        library_folders={r"/\.nuget/packages/": ".nuget/packages/"},
        runtime_prefixes=("/_/src/libraries/",),
    ),
    imports=Imports(
        read_paths=_read_paths, twin_affixes=r"^Test(?=[A-Z])|(?:Specs?|Facts|Fixture|\.xaml|\.razor)$"
    ),
    edits=Edits(
        is_shared=False,
        comment_lines=(*SLASH_COMMENTS, r"# *+(?:end)?region\b"),
        trailing_comment="//",
        wiring_lines=(_USING, r"namespace [\w.]", r"#(?:pragma warning|nullable)\b", r"\[SuppressMessage\b"),
        declarations=(
            rf"(?>{_MODIFIER}*)(?:record )?(?:class|struct|interface|enum|record) (\w+)",
            rf"(?:(?>{_MODIFIER}+)|void )[^=({{]{{0,200}}?\b(\w++)(?:<[\w, ]*+>)? ?(?:[(=;{{]|$)",
        ),
        modifiers="public protected private internal sealed readonly",
        common_words="base double foreach internal long nameof namespace out readonly sealed system task using virtual",
    ),
)
