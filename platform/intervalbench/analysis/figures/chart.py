"""What a plot shows, with nothing of the library that will draw it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255")
"""Colours that colour-blind readers can tell apart, from Okabe and Ito's and Tol's sets."""
GREY = "#6B7280"
BAND_OPACITY = 0.25


@dataclass(frozen=True, eq=False)
class Mark:
    _: KW_ONLY
    name: str = ""
    """Marks with one name share a colour and a legend entry. Unnamed marks are grey."""
    colour: str | None = None


@dataclass(frozen=True, eq=False)
class Line(Mark):
    x: ArrayLike
    y: ArrayLike
    dash: Literal["solid", "dashed", "dotted"] = "solid"
    markers: bool = False


@dataclass(frozen=True, eq=False)
class Band(Mark):
    x: ArrayLike
    low: ArrayLike
    high: ArrayLike


@dataclass(frozen=True, eq=False)
class Points(Mark):
    """With vertical error bars from ``low`` to ``high``, if they are given."""

    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class Bars(Mark):
    """One horizontal bar for each label, from the top down, with optional error bars."""

    labels: Sequence[str]
    values: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None


AnyMark: TypeAlias = Line | Band | Points | Bars


@dataclass(frozen=True, eq=False)
class Panel:
    marks: Sequence[AnyMark]
    x_title: str = ""
    y_title: str = ""
    title: str = ""
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    whole_x: bool = False
    """Put ticks only at whole numbers."""


@dataclass(frozen=True, eq=False)
class Chart:
    """Panels in rows of up to three, with one legend. All text is shown as typed."""

    panels: Sequence[Panel]
    colours: Mapping[str, str] = field(default_factory=dict)
    """By name. Other names take the palette's colours in order of appearance."""

    def names(self) -> list[str]:
        return list(dict.fromkeys(m.name for panel in self.panels for m in panel.marks if m.name))

    def colour_of(self, mark: Mark) -> str:
        if mark.colour or not mark.name:
            return mark.colour or GREY
        return self.colours.get(mark.name, PALETTE[self.names().index(mark.name) % len(PALETTE)])
