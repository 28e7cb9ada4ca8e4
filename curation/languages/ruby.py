"""Ruby."""

import re
from collections.abc import Iterator

from curation.languages.language import (
    Declaration,
    Edits,
    Fact,
    FileNames,
    Grammar,
    Imports,
    Language,
    Traces,
)
from curation.languages.minor import TEST_SUFFIX

_REQUIRE = re.compile(
    r"""^[ \t]*+(?:require(_relative)?[ (]++|autoload[ (]++:\w++, *+)['"](#\{__dir__\}/)?([^'"\n]{1,500}+)['"]""",
    re.MULTILINE,
)
# Ruby 3.4 opens the name with a quote, and earlier versions with a backtick.
_FUNCTION = re.compile(
    r":\d++:in [`'](?>(?:(?:block|rescue|ensure)(?: \(\d++ levels\))? in )*)([^'`]{1,500}+)'"
)


def _read_paths(text: str) -> Iterator[list[str]]:
    for is_relative, has_own_folder, name in _REQUIRE.findall(text):
        path = name.removesuffix(".rb") + ".rb"
        if is_relative or has_own_folder:
            yield [f"./{path}"]
        else:
            # These are on the load path. In any other folder, `json.rb` is not what `require "json"` loads.
            on_load_path = [f"{folder}/{path}" for folder in ("lib", "spec", "test")]
            yield [*on_load_path, path] if "/" in path else on_load_path


def _read_function(line: str, above: str) -> str:
    match = _FUNCTION.search(line)
    return match[1] if match else ""


LANGUAGE = Language(
    name="Ruby",
    extensions=("rb",),
    files=FileNames(
        test_classes=rf"(?:test_.*|.*_(?:test|spec)|{TEST_SUFFIX})\.rb",
        test_helpers=r"(?:spec|test|rails)_helper\.rb|(?!test_)\w+_helper\.rb",
        test_markers=r"""(?m)^\s*(?:def test|(?:RSpec\.)?describe\b|(?:test|it)[ (]['"])""",
        build_scripts=r"Gemfile.*|Rakefile|Guardfile|extconf\.rb|.*\.rake",
        manifests=r".*\.gemspec",
        declarations=(Declaration(r".*\.gemspec", r"\.files *= *Dir(.*)", Fact.PACKAGE),),
    ),
    grammars=(
        Grammar(
            dialect="ruby",
            extensions=("rb", "rake"),
            package="tree_sitter_ruby",
            functions=("method", "singleton_method"),
            types=("class", "module"),
            name_wrappers=("scope_resolution",),
        ),
    ),
    traces=Traces(
        extensions=("rb", "rake"),
        read_function=_read_function,
        library_folders={
            r"/gems/(?=[\w.-]{1,100}-\d)": "GEM_HOME/gems/",
            r"/lib/ruby/\d[\d.]*+/": "RUBYLIB/",
        },
        runtime_prefixes=("<internal:",),
    ),
    imports=Imports(read_paths=_read_paths, twin_affixes=r"^(?:spec|tc)_"),
    edits=Edits(
        is_shared=False,
        # `#{` starts code in a string.
        comment_lines=(r"#(?!\{)", r"=(?:begin|end)\b"),
        trailing_comment="#",
        wiring_lines=(r"(?:require|require_relative|autoload)[ (](?!=)",),
        declarations=(
            r"(?:\w++ )?def (?:self\.)?(\w+)",
            r"(?:class|module) (?>(?:\w++::)*)(\w+)",
            r"attr_(?:reader|writer|accessor) :(\w+)",
            r"([A-Z][A-Z_0-9]++) ?=(?![=~])",
        ),
        common_words="attr_accessor attr_reader begin describe each elsif end ensure expect freeze include module "
        "require rescue then unless until when",
    ),
)
