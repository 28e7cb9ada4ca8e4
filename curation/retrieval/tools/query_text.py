"""The one way in which a query of any task becomes the text that a tool is given."""

import re

from curation.retrieval.mentions import module_name
from curation.retrieval.tools.definition import QueryForm
from curation.retrieval.unicode_words import words_beyond_ascii
from curation.samples.query import Query, strings_in

_MAX_KEYWORDS = 20
_MAX_PATCH_BYTES = 120_000
_LINK = re.compile(r"https?://\S++")
_WORD = re.compile(r"(?<!\w)[^\W\d]\w{2,79}+(?!\w)")
_CODE_LIKE = re.compile(r"[a-z0-9][A-Z]|[^\W_]_[^\W_]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_STOP_WORDS = frozenset(
    """about add added adds after all also and any are because been before being but can could does doesn don each
    fix fixed fixes for from had has have here how instead into isn its just like may more need new not now only
    other our out should since some such than that the their them then there these they this those use used uses
    using very want was were what when where which while will with without would you your""".split()
)


def query_text(query: Query, form: QueryForm) -> str:
    """At most `form.max_chars` long. It never starts with a dash, which a program would take for an option."""
    if form.form == "keywords":
        words = keywords(query)
        while len(words) > 1 and len(form.separator.join(words)) > form.max_chars:
            words.pop()
        return form.separator.join(words)[: form.max_chars]
    prose, hunks = _prose_and_hunks(query)
    files = " ".join(query.given_files)
    # The given files keep their place when the prose is long, but never take more than a third of the room.
    room = form.max_chars - min(len(files) + 2 if files else 0, form.max_chars // 3)
    text = "\n\n".join(filter(None, [prose[:room].rstrip(), files, hunks]))
    return _CONTROL.sub("", text).lstrip("- \t\n")[: form.max_chars].rstrip()


def patch_text(query: Query) -> str:
    """The patch under review. It is cut so that it can be one argument."""
    return _CONTROL.sub("", query.patch_text).encode()[:_MAX_PATCH_BYTES].decode(errors="ignore")


def keywords(query: Query) -> list[str]:
    """The words of the first line and the names of given files, then what is spelled like code, then the rest."""
    prose, hunks = _prose_and_hunks(query)
    headline = _WORD.findall(_LINK.sub(" ", prose.partition("\n")[0]))
    file_names = _WORD.findall(" ".join(map(module_name, query.given_files)))
    words = _WORD.findall(_LINK.sub(" ", f"{prose}\n{hunks}"))
    identifiers = filter(_CODE_LIKE.search, words)
    distinct: dict[str, str] = {}
    # In a script without spaces, a whole clause is one of `words`, and would match nothing.
    pieces = [word for word in words_beyond_ascii(prose) if len(word) > 1]
    for word in (*headline, *file_names, *identifiers, *pieces, *words):
        if word.lower() not in _STOP_WORDS:
            distinct.setdefault(word.lower(), word)
    return list(distinct.values())[:_MAX_KEYWORDS]


def _prose_and_hunks(query: Query) -> tuple[str, str]:
    """What a person wrote or a test printed, and the code that comes with it."""

    def joined(*names: str) -> str:
        texts = strings_in([query.fields.get(name) for name in dict.fromkeys(names)])
        return "\n\n".join(text.strip() for text in texts if text.strip())

    return joined(*query.task.prose_fields, "pr_title"), joined(*query.task.patch_fields, "diff_hunk_context")
