"""Errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Collection, Iterable
from pathlib import Path


class ArbError(Exception):
    """An expected failure: what went wrong, where, and what to do about it."""

    exit_code = 1

    def __init__(self, cause: str, *, path: Path | str | None = None, line: int | None = None, fix: str = ""):
        super().__init__(cause)
        self.cause = cause
        self.path = path
        self.line = line
        self.fix = fix

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part)
        message = f"{place}: {self.cause}" if place else self.cause
        return f"{message}\n{self.fix}" if self.fix else message


class DataError(ArbError):
    """A file, repository or answer is at fault."""


class ServiceError(ArbError):
    """A server or an outside program failed or refused."""


class UsageError(ArbError):
    """The call itself is wrong."""

    exit_code = 2


def missing_extra(package: str, extra: str) -> UsageError:
    return UsageError(
        f"{package} is not installed",
        fix=f"Install the extra from the project's folder: pip install '.[{extra}]'",
    )


def some(items: Iterable[object], limit: int = 3) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def require_among(names: Iterable[str], known: Collection[str], kind: str) -> None:
    for name in names:
        if name not in known:
            raise UsageError(
                f"there is no {kind} {name!r}", fix=f"It has {some(sorted(known), 12) or 'none'}."
            )
