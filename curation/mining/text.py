"""Cleaning what people and their tools write around a change. Bullets and prose stay."""

import re
from collections.abc import Collection, Iterator

from curation.logs.cleaning import scrub

MAX_TEXT_CHARS = 3_000
# Longer input is pasted logs or generated lists, and is cut before any pattern runs.
_MAX_INPUT_CHARS = 50_000
_MAX_FENCE_LINES = 40

_BOT_SECTION = re.compile(
    r"<!--[^>]{0,200}(?:auto-generated comment|_SUMMARY)[^>]{0,200}-->|^#+ Summary by \w+|^ACKs for top commit"
    r"|^Top commit has no ACKs|^<details>\s*<summary>Dependabot|^-{9}$|^# Conflicts:|^Conflicts:$|^--HG--$",
    re.MULTILINE,
)
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_IMAGE_OR_WRAPPER = re.compile(
    r"!\[[^\]\n]{0,200}\]\([^)\n]{0,500}\)|</?(?:img|details|summary)\b[^>\n]{0,500}>"
)
_FENCE = re.compile(r"\s*+(`{3,}+|~{3,}+)\s*+([\w+-]*+)[^`]*+$")
_PATCH_START = re.compile(r"\s*+(?:diff --git |--- a/|\+\+\+ b/|@@ -\d+(?:,\d+)? \+\d)")
_PATCH_LINE = re.compile(r"[-+ @\\]|index |diff --git |(?:new|deleted) file mode |$")
_NOISE_LINE = re.compile(
    r"\s*+(?:[-*] )?(?:[\w-]+-by|Change-Id|Tree-SHA512|Reviewed-on|PiperOrigin-RevId|git-svn-id|Cc|PR-URL|GitOrigin-RevId):"
    r"|\s*+[-*] \[[ xX]\]|\s*+\(cherry picked from|\W*+Generated (?:with|by) \[|\s*+/(?:assign|cc|kind|label)\b"
    r"|\s*+(?:[-*] )?Merge (?:branch|remote-tracking|pull request) |[0-9a-f]{40} |Pull request description:"
    r"|\s*+[-*] (?:Apply suggestions? from|Update \S+\.\w+$|fixup!|squash!|\[pre-commit\.ci\])|\s*+[-=_*]{3,}+\s*+$",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"(?:add|fix|updat|refactor|improv|chang|clean|tweak|tidy|tidi|polish|renam|mov|remov|simplif|clos|test|issue|bug|work)"
    r"(?:e|es|ed|s|y|ied|ing|ings|up|ups|ements?)?|feat|chore|the|and|for|with|from|this|that|some|stuff|things?|more|few|bit"
    r"|little|minor|small|better|again|code|clarity|time|now|also|not|was|has|into|hopefully|forever|progress|wip|misc|just"
)
_HEADING = re.compile(r"#{1,6} ")


def clean_text(text: str, template: Collection[str] = ()) -> str:
    """`template` holds the lines of the repository's pull request template, as `template_lines` gives them."""
    text = text[:_MAX_INPUT_CHARS].replace("\r\n", "\n").replace("\r", "\n")
    text = _IMAGE_OR_WRAPPER.sub("", _HTML_COMMENT.sub("", _BOT_SECTION.split(text, maxsplit=1)[0]))
    lines = [line.rstrip() for line in _without_noise(iter(scrub(text).split("\n")), template)]
    kept: list[str] = []
    for line in reversed(lines):
        heads_nothing = _HEADING.match(line) and _HEADING.match(next(filter(None, reversed(kept)), "# "))
        if not heads_nothing and (line or (kept and kept[-1])):
            kept.append(line)
    text = "\n".join(reversed(kept)).strip()
    return text if len(text) <= MAX_TEXT_CHARS else text[:MAX_TEXT_CHARS].rsplit("\n", 1)[0].rstrip()


def clean_title(title: str) -> str:
    """Without the approvals that merge bots append."""
    return re.sub(r" r=\S+(?: a=\S+)?$", "", clean_text(title))


def template_lines(template: str) -> set[str]:
    return {_essence(line) for line in template.splitlines()} - {""}


def word_count(text: str) -> int:
    """Words that say something: no links or numbers. Scripts without spaces count by pairs of characters."""
    text = re.sub(r"https?://\S+", " ", text)
    return len(re.findall(r"[\u3040-\u9fff]{1,2}|[^\W\d_]{2,}", text))


def telling_words(text: str) -> set[str]:
    """Those that could point to some code. "Fix the issue again" has none."""
    words = re.findall(
        r"[\u3040-\u9fff]{1,2}|[^\W\d_]{3,}", re.sub(r"https?://\S+|(?<=[a-z])(?=[A-Z])", " ", text).lower()
    )
    return {word for word in words if _FILLER.fullmatch(word) is None}


def _essence(line: str) -> str:
    return " ".join(re.findall(r"\w+", line.lower()))


def _without_noise(lines: Iterator[str], template: Collection[str]) -> Iterator[str]:
    in_patch = False
    for line in lines:
        in_patch = bool(_PATCH_START.match(line) or (in_patch and _PATCH_LINE.match(line)))
        if fence := _FENCE.match(line):
            code = list(_until_fence(lines, fence[1]))
            if fence[2].lower() not in ("suggestion", "diff", "patch") and not any(
                map(_PATCH_START.match, code)
            ):
                yield from (line, *code[:_MAX_FENCE_LINES], fence[1]) if any(code) else ()
        elif not in_patch and not _NOISE_LINE.match(line) and _essence(line) not in template:
            yield line


def _until_fence(lines: Iterator[str], marker: str) -> Iterator[str]:
    for line in lines:
        if line.strip().startswith(marker):
            return
        yield line
