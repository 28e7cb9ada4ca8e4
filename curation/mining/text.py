"""Cleaning what people and their tools write around a change. Bullets and prose stay."""

import re
from collections.abc import Collection, Iterator
from itertools import takewhile

from curation.logs.cleaning import scrub
from curation.mining.people import without_personal_details

MAX_TEXT_CHARS = 3_000
# Longer input is pasted logs or generated lists, and is cut before any pattern runs.
_MAX_INPUT_CHARS = 50_000
_MAX_FENCE_LINES = 40

# Where a bot's or a tool's appendix starts; all that follows goes.
_BOT_SECTION = re.compile(
    r"<!--[^>]{0,200}(?:auto-generated comment|_SUMMARY)[^>]{0,200}-->|^#+ Summary by \w+|^ACKs for top commit"
    r"|^Top commit has no ACKs|^<details>\s*<summary>Dependabot|(?<=\n\n)-{9}$|^# Conflicts:|^Conflicts:$|^--HG--$",
    re.MULTILINE,
)
HTML_COMMENT = re.compile(r"(?<!`)<!--.*?(?:-->|\Z)", re.DOTALL)
_IMAGE_OR_WRAPPER = re.compile(
    r"!\[[^\]\n]{0,200}\]\([^)\n]{0,500}\)|</?(?:img|details|summary)\b[^>\n]{0,500}>"
)
_FENCE = re.compile(r"\s*+(`{3,}+|~{3,}+)\s*+([\w+-]*+)[^`]*+$")
_PATCH_START = re.compile(r"\s*+(?:diff --git |--- a/|\+\+\+ b/|@@ -\d+(?:,\d+)? \+\d)")
_PATCH_LINE = re.compile(r"[-+ @\\]|index |diff --git |(?:new|deleted) file mode |$")
# Trailers, checklists, bot commands, and the subjects of merges and fixups.
_NOISE_LINE = re.compile(
    r"\s*+(?:[-*] )?(?:[\w-]+-by|Change-Id|Tree-SHA512|Reviewed-on|PiperOrigin-RevId|git-svn-id|Cc|PR-URL|GitOrigin-RevId):"
    r"|\s*+[-*] \[[ xX]\]|\s*+\(cherry picked from|\W*+Generated (?:with|by) \[|\s*+/(?:assign|cc|kind|label)\b"
    r"|\s*+(?:[-*] )?Merge (?:branch|remote-tracking|pull request) |[0-9a-f]{40} |Pull request description:"
    r"|\s*+[-*] (?:Apply suggestions? from|Update \S+\.\w+$|fixup!|squash!|\[pre-commit\.ci\])|\s*+[-=_*]{3,}+\s*+$",
    re.IGNORECASE,
)
# Words that fit any change.
_FILLER = re.compile(
    r"(?:add|fix|updat|refactor|improv|chang|clean|tweak|tidy|tidi|polish|renam|mov|remov|simplif|clos|test|issue|bug|work)"
    r"(?:e|es|ed|s|y|ied|ing|ings|up|ups|ements?)?|feat|chore|the|and|for|with|from|this|that|some|stuff|things?|more|few|bit"
    r"|little|minor|small|better|again|code|clarity|time|now|also|not|was|has|into|hopefully|forever|progress|wip|misc|just"
)
# Titles of unfinished work, and those that a tool or a forge writes.
_PLACEHOLDER_TITLE = re.compile(
    r"\W*+(?:wip\b|(?:tmp|temp|draft)\s*+(?:[:\]]|$)|(?:fixup|squash|amend)!"
    r"|merge (?:commit|branch|pull request|remote-tracking)\b|apply suggestions? from\b|update \S+\.\w+$"
    r"|address(?:ed|ing)? (?:\w+ ){0,2}(?:comments?|feedback|review)\W*+$)",
    re.IGNORECASE,
)
# GitLab titles a merge request that is opened from an issue so.
_RESOLVE_TITLE = re.compile(r'Resolve "(.+)"')
_HEADING = re.compile(r"#{1,6} ")
_PATCH_LANGUAGES = ("suggestion", "diff", "patch")
_SCOPE = re.compile(r"(?i)(?:cc|[a-z]{1,20}-by): ")
_MERGE_BOT_APPROVAL = re.compile(r" r=\S+(?: a=\S+)?$")
_LINK = re.compile(r"https?://\S+")
_LINK_OR_CAMEL_CASE_GAP = re.compile(r"https?://\S+|(?<=[a-z])(?=[A-Z])")
# Chinese and Japanese have no spaces, so there a pair of characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d_]{2,}")
_LONGER_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d_]{3,}")


def clean_text(text: str, template: Collection[str] = ()) -> str:
    """The text without bots' sections, markup, trailers, patches and private details, cut to a limit.

    `template` holds the lines of the repository's pull request template, as `template_lines` gives them.
    """
    text = text[:_MAX_INPUT_CHARS].replace("\r\n", "\n").replace("\r", "\n")
    text = _BOT_SECTION.split(text, maxsplit=1)[0]
    text = HTML_COMMENT.sub("", text)
    text = _IMAGE_OR_WRAPPER.sub("", text)
    text = without_personal_details(scrub(text))
    lines = [line.rstrip() for line in _without_noise(iter(text.split("\n")), template)]
    text = "\n".join(_without_empty_sections(lines)).strip()
    if len(text) <= MAX_TEXT_CHARS:
        return text
    whole_lines = text[:MAX_TEXT_CHARS].rsplit("\n", 1)[0]
    return whole_lines.rstrip()


def clean_title(title: str) -> str:
    """The cleaned title, without the approvals that merge bots append."""
    # A title is no trailer, although a scope such as `cc:` or `group-by:` looks like one.
    scope = match[0] if (match := _SCOPE.match(title)) else ""
    return _MERGE_BOT_APPROVAL.sub("", f"{scope}{clean_text(title.removeprefix(scope))}".strip())


def is_placeholder_title(title: str) -> bool:
    return _PLACEHOLDER_TITLE.match(title) is not None


def resolved_issue_title(title: str) -> str:
    """The issue's title that a change's title quotes, or the empty string."""
    quote = _RESOLVE_TITLE.fullmatch(title)
    return quote[1] if quote else ""


def template_lines(template: str) -> set[str]:
    """A template's lines, in the form in which `clean_text` compares them."""
    return {_bare_words(line) for line in template.splitlines()} - {""}


def encodable(text: str | None) -> str:
    """The text in a form that can be written as UTF-8. JSON may hold half of a surrogate pair."""
    return (text or "").encode(errors="replace").decode()


def word_count(text: str) -> int:
    """How many words the text has, links and numbers aside."""
    return len(_WORD.findall(_LINK.sub(" ", text)))


def telling_words(text: str) -> set[str]:
    """The words that could point to some code. "Fix the issue again" has none."""
    words = _LONGER_WORD.findall(_LINK_OR_CAMEL_CASE_GAP.sub(" ", text).lower())
    return {word for word in words if not _FILLER.fullmatch(word)}


def _bare_words(line: str) -> str:
    """The line in lower case, without punctuation."""
    return " ".join(re.findall(r"\w+", line.lower()))


def _without_noise(lines: Iterator[str], template: Collection[str]) -> Iterator[str]:
    in_patch = False
    for line in lines:
        if _PATCH_START.match(line):
            in_patch = True
        elif in_patch and not _PATCH_LINE.match(line):
            in_patch = False
        if fence := _FENCE.match(line):
            # As one piece, so that no later step takes a line of code for a heading.
            if block := _code_block(fence, lines):
                yield "\n".join(map(str.rstrip, block))
        elif not in_patch and not _NOISE_LINE.match(line) and _bare_words(line) not in template:
            yield line


def _code_block(fence: re.Match[str], lines: Iterator[str]) -> list[str]:
    """Take the block that the fence opens from `lines`. Returns it shortened, or nothing if it is empty or a patch."""
    marker, language = fence.groups()
    code = list(takewhile(lambda line: not line.strip().startswith(marker), lines))
    is_patch = language.lower() in _PATCH_LANGUAGES or any(_PATCH_START.match(line) for line in code)
    if is_patch or not any(code):
        return []
    return [fence.string, *code[:_MAX_FENCE_LINES], marker]


def _without_empty_sections(lines: list[str]) -> list[str]:
    """The lines without headings that have no text below them, and with runs of blank lines made one."""
    kept_backwards: list[str] = []
    text_follows = False
    for line in reversed(lines):
        if not line:
            if kept_backwards and kept_backwards[-1]:
                kept_backwards.append(line)
            continue
        is_heading = bool(_HEADING.match(line))
        if text_follows or not is_heading:
            kept_backwards.append(line)
        text_follows = not is_heading
    return list(reversed(kept_backwards))
