"""Placing the names in a picture, so that none covers a dot or another name."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

_TEXT_HEIGHT = 13
_CHAR_WIDTH = 7
# How far letters such as `g` reach below the line.
_DESCENT = 3
_DOT_RADIUS = 5
_GAP = 4


class Box(NamedTuple):
    """In SVG's units, where `top` is less than `bottom`."""

    left: float
    right: float
    top: float
    bottom: float

    @property
    def baseline(self) -> float:
        return self.bottom - _DESCENT

    def overlaps(self, other: "Box") -> bool:
        shares_columns = self.left < other.right and other.left < self.right
        return shares_columns and self.top < other.bottom and other.top < self.bottom

    def holds(self, other: "Box") -> bool:
        holds_columns = self.left <= other.left and other.right <= self.right
        return holds_columns and self.top <= other.top and other.bottom <= self.bottom


class Labels:
    """The room in one picture. Each name takes the free place that is nearest to where it belongs."""

    def __init__(self, area: Box, dots: Iterable[tuple[float, float]]):
        self._area = area
        self._taken = [
            Box(x - _DOT_RADIUS, x + _DOT_RADIUS, y - _DOT_RADIUS, y + _DOT_RADIUS) for x, y in dots
        ]

    def place_beside_dot(self, text: str, x: float, y: float) -> Box:
        width = _CHAR_WIDTH * len(text)
        distance = _DOT_RADIUS + _GAP
        on_right = x + distance
        on_left = x - distance - width
        lefts = [on_right, on_left] if on_right + width <= self._area.right else [on_left, on_right]
        return self._place(width, lefts=lefts, top=y - _TEXT_HEIGHT / 2)

    def place_above_line(self, text: str, y: float) -> Box:
        width = _CHAR_WIDTH * len(text)
        lefts = [self._area.left + _GAP, self._area.right - _GAP - width]
        return self._place(width, lefts=lefts, top=y - 1 - _TEXT_HEIGHT)

    def _place(self, width: float, *, lefts: Sequence[float], top: float) -> Box:
        """Where no place is free, the name goes where it belongs."""
        height = round(self._area.bottom - self._area.top)
        lefts = [min(max(left, self._area.left), self._area.right - width) for left in lefts]
        boxes = [
            Box(left, left + width, top + shift, top + shift + _TEXT_HEIGHT)
            for shift in sorted(range(-height, height), key=abs)
            for left in lefts
        ]
        chosen = next(filter(self._is_free, boxes), boxes[0])
        self._taken.append(chosen)
        return chosen

    def _is_free(self, box: Box) -> bool:
        return self._area.holds(box) and not any(map(box.overlaps, self._taken))
