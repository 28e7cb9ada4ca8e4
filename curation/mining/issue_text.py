"""Cleaning a report. Its code and its output are the evidence, and often stand outside any fence, so little is taken out."""

import re
from collections.abc import Iterator, Mapping, Sequence

from markdown_it import MarkdownIt

from curation.logs.cleaning import scrub
from curation.mining.people import without_personal_details

# GitHub stores no more.
_MAX_CHARS = 262_144
# A template's advice. One that stands among tags is the reporter's own markup.
_HIDDEN_COMMENT = re.compile(
    r"(?ms)^(?<!>\n)(?:#{1,6} [^\n<]*+)?(<!--(?>(?:(?!-->|<!--).)*)-->)[ \t]*+$(?!\n[ \t]*+<(?!!--|/?details|img))"
)
_PICTURE = re.compile(
    r"""!\[[^\]\n]{0,200}\]\(https?://[^)\n]{0,500}\)|<img [^>\n]{0,300}src="https://[\w.-]*github[^>\n]{0,500}>"""
)
_WRAPPER_OR_CHECKLIST = re.compile(r"(?m)^(?:</?details[^>\n]{0,20}>[ \t]*+|[-*] \[[ xX]\] [^\n]*+)$")
_FILE_HEADER = re.compile(r"(?:diff --git \S+|\+\+\+|---) (\S+)")
_PATCH_START = re.compile(r"diff --git |--- \S.*\n\s*\+\+\+ \S|@@ -\d+(?:,\d+)? \+\d")
_HUNK_HEADER = re.compile(r"@@ -\S+ \+\d+(?:,(\d+))?")
_PATCH_LINE = re.compile(r"[-+ \t@\\]|index \w+\.\.|(?:new|deleted) file mode |$")
_FEWEST_TELLING_CHARS = 8


def clean_report(body: str, fixed_files: Mapping[str, str]) -> str:
    """`fixed_files` are the texts of the files that the true fix edits, by path. A patch to those is taken out."""
    text = body[:_MAX_CHARS].replace("\r\n", "\n").replace("\r", "\n")
    parts = []
    for info, lines in _blocks(text):
        if info is None:
            parts.append(_clean_prose("\n".join(_without_fixes(lines, fixed_files))))
        elif info != "suggestion" and not _is_bare_fix(lines[1:-1], fixed_files):
            kept = list(_without_fixes(lines, fixed_files))
            parts += ["\n".join(kept)] if any(map(str.strip, kept[1:-1])) or len(kept) == len(lines) else []
    cleaned = without_personal_details(scrub("\n".join(parts)))
    return "\n".join(line.rstrip() for line in cleaned.split("\n")).strip()


def _blocks(text: str) -> Iterator[tuple[str | None, list[str]]]:
    """Each fence with its language, and the text between them with None."""
    lines = text.split("\n")
    done = 0
    for token in MarkdownIt("commonmark").disable("inline").parse(text):
        if token.type == "fence" and token.map:
            start, end = token.map
            yield from [(None, lines[done:start])] if start > done else ()
            yield token.info.strip().lower(), lines[start:end]
            done = end
    yield None, lines[done:]


def _clean_prose(text: str) -> str:
    text = _HIDDEN_COMMENT.sub(lambda found: found[0].replace(found[1], ""), text)
    return re.sub(r"\n{3,}", "\n\n", _WRAPPER_OR_CHECKLIST.sub("", _PICTURE.sub("", text)))


def _without_fixes(lines: Sequence[str], fixed_files: Mapping[str, str]) -> Iterator[str]:
    """Takes out each file's part of a patch that proposes the fix. Any other diff shows something, and stays."""
    at = 0
    while at < len(lines):
        patch = _patch_at(lines, at)
        if not patch or not _patches_a_fixed_file(patch, fixed_files):
            yield from lines[at : at + max(len(patch), 1)]
        at += max(len(patch), 1)


def _patch_at(lines: Sequence[str], start: int) -> list[str]:
    """The lines of the patch that starts here, if one does. People miscount, so only a gap ends a full hunk."""
    if not _PATCH_START.match("\n".join(lines[start : start + 2]).lstrip()):
        return []
    indent = lines[start][: -len(lines[start].lstrip())]
    patch = [lines[start].lstrip()]
    new_lines_left = 1
    for line in (lines[at].removeprefix(indent) for at in range(start + 1, len(lines))):
        if (
            not _PATCH_LINE.match(line)
            or line.lstrip().startswith(("```", "~~~"))
            or (not line and new_lines_left <= 0)
        ):
            break
        if hunk := _HUNK_HEADER.match(patch[-1]):
            new_lines_left = int(hunk[1] or 1)
        new_lines_left -= not line.startswith(("-", "\\"))
        patch.append(line)
    return patch


def _patches_a_fixed_file(patch: Sequence[str], fixed_files: Mapping[str, str]) -> bool:
    """Reporters patch an installed copy too, so a header need only end as the path does."""
    named = [header[1] for line in patch[:5] if (header := _FILE_HEADER.match(line))]
    endings = tuple("/" + "/".join(path.split("/")[-2:]) for path in fixed_files)
    return any(f"/{path}".endswith(endings) for path in named) or _is_bare_fix(patch, fixed_files)


def _is_bare_fix(lines: Sequence[str], fixed_files: Mapping[str, str]) -> bool:
    """Whether the lines are a diff whose old side is the code of a fixed file, and not some output."""
    if not any(line.startswith("+") for line in lines) or any(map(_FILE_HEADER.match, lines[3:])):
        return False
    old = [line.removeprefix("-").strip() for line in lines if not line.startswith(("+", "@@", "---"))]
    telling = [line for line in old if len(line) >= _FEWEST_TELLING_CHARS]
    return any(2 * sum(line in text for line in telling) > len(telling) for text in fixed_files.values())
