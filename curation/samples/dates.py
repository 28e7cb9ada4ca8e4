"""Dates as rows hold them, and as users type them."""

from datetime import UTC, datetime

from curation.core.errors import UsageError


def parse_time(value: object) -> datetime | None:
    try:
        moment = datetime.fromisoformat(str(value))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def parse_date(typed: str, *, end_of_day: bool = False) -> datetime:
    """Reads a date that a user typed. With `end_of_day`, one without a time means the day's last second."""
    moment = parse_time(typed.strip())
    if moment is None:
        raise UsageError(f"{typed!r} is not a date", fix="Write it as YYYY-MM-DD.")
    if end_of_day and ":" not in typed:
        return moment.replace(hour=23, minute=59, second=59)
    return moment
