"""The published reading of import lines: which files a file names."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

_MAX_IMPORTS = 200
_MAX_TARGETS = 8
_IMPORT = re.compile(
    r"""(?:^|\s)(?:from\s+([\w.]+)\s+import|import\s+([\w.]+)"""
    r"""|from\s+['"]([^'"]+)['"]|import\s+['"]([^'"]+)['"]|require\(['"]([^'"]+)['"]\)"""
    r"""|\#include\s+[<"]([^>"]+)[>"]|use\s+(?:crate::|super::)?([\w:]+))"""
)
_MAYBE_IMPORT = re.compile(r"import|from|require|#include|use")


def imported_names(path: str, text: str) -> list[tuple[str, ...]]:
    """For each import of a file, the names that a file may answer to."""
    targets = [
        target for line in filter(_MAYBE_IMPORT.search, text.splitlines()) for target in _targets(line)
    ]
    return [_spellings(target, path if target.startswith(".") else "") for target in targets[:_MAX_IMPORTS]]


def resolve_imports(paths: Sequence[str], imports: Iterable[list[tuple[str, ...]]]) -> list[tuple[int, int]]:
    """(importer, imported) positions among the sorted paths, repeats included."""
    answering: defaultdict[str, list[int]] = defaultdict(list)
    for position, path in enumerate(paths):
        for alias in _aliases(path):
            answering[alias].append(position)
    resolved: dict[tuple[str, ...], list[int]] = {}
    pairs = []
    for importer, its_imports in enumerate(imports):
        for names in its_imports:
            if names not in resolved:
                resolved[names] = sorted({file for name in names for file in answering.get(name, ())})[
                    :_MAX_TARGETS
                ]
            pairs += [(importer, imported) for imported in resolved[names] if imported != importer]
    return pairs


@lru_cache(maxsize=2**15)
def _targets(line: str) -> list[str]:
    if line.lstrip().startswith(("//", "# ", "*")):
        return []
    return [match[match.lastindex or 0] for match in _IMPORT.finditer(line)]


@lru_cache(maxsize=2**16)
def _aliases(path: str) -> set[str]:
    path = path.lower()
    segments = posixpath.splitext(path)[0].split("/")
    return {posixpath.basename(path), "/".join(segments), *("/".join(segments[-n:]) for n in range(1, 6))}


@lru_cache(maxsize=2**16)
def _spellings(target: str, importer: str) -> tuple[str, ...]:
    target = target.lower()
    if not importer:
        slashed = target.replace("::", "/").replace(".", "/").strip("/")
        return slashed, slashed.replace("/", ".")
    if "/" in target:
        relative = posixpath.splitext(target)[0]
    else:
        module = target.lstrip(".")
        relative = "../" * (len(target) - len(module) - 1) + module.replace(".", "/")
    base = posixpath.normpath(posixpath.join(posixpath.dirname(importer.lower()), relative))
    return base, f"{base}/index", f"{base}/mod", f"{base}/__init__"
