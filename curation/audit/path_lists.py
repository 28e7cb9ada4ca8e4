"""Several paths in one cell or one box, as people type them."""

import re
from collections.abc import Collection, Iterable

_QUOTED = r'["“]([^"“”\n]+)["”]'
_HAS_EXTENSION = re.compile(r"\.\w{1,10}$")
_SPACE_AFTER_A_FILE = re.compile(r"\.[A-Za-z]\w{0,9}[ \t]+[^\s,]")
_AMBIGUOUS = "{!r} may be one path or several; put `;` between paths, or quotes around one"


def joined(paths: Iterable[str]) -> str:
    return "; ".join(f'"{path}"' if re.search("[;,]", path) else path for path in paths)


def split_paths(text: str, known: Collection[str] = ()) -> list[str]:
    """Split a text at `;`, `,` and line ends. A path that holds those is in quotes, or is among the `known`.

    A ValueError says where a comma or a space could be either.
    """
    odd = sorted((path for path in known if re.search("[;,]", path)), key=len, reverse=True)
    whole = "|".join([_QUOTED, *(f"({re.escape(path)})" for path in odd)])
    paths = []
    position = 0
    for match in re.finditer(whole, text, re.IGNORECASE):
        paths += _split_plain(text[position : match.start()], known)
        paths.append(next(group for group in match.groups() if group))
        position = match.end()
    paths += _split_plain(text[position:], known)
    tidy = [path.strip().replace("\\", "/").removeprefix("./") for path in paths]
    return list(dict.fromkeys(_as_known(path, known) for path in tidy if path))


def _as_known(path: str, known: Collection[str]) -> str:
    """The known path that differs only in letter case, or else the path itself."""
    alike = [each for each in known if each.casefold() == path.casefold()]
    return alike[0] if len(alike) == 1 else path


def _split_plain(text: str, known: Collection[str]) -> list[str]:
    paths = []
    for part in re.split(r"[;\n]|,\s", text):
        *before_commas, last = part.strip(", \t\r").split(",")
        unknown = [path for path in map(str.strip, before_commas) if path not in known]
        has_odd_space = _SPACE_AFTER_A_FILE.search(part) and part.strip() not in known
        if has_odd_space or not all(map(_HAS_EXTENSION.search, unknown)):
            raise ValueError(_AMBIGUOUS.format(part.strip()))
        paths += [*before_commas, last]
    return paths
