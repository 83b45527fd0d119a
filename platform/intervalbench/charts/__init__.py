"""A description of what a plot shows, which Matplotlib or Plotly can then draw."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from numpy.typing import ArrayLike

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255")
"""Colours that colour-blind readers can tell apart, from Okabe and Ito's and Tol's sets."""
GREY = "#6B7280"
BAND_OPACITY = 0.25


@dataclass(frozen=True, eq=False)
class Mark:
    """Something that is drawn in a panel."""

    _: KW_ONLY
    name: str = ""
    """Marks with one name share a colour and a legend entry. Unnamed marks are grey."""
    colour: str | None = None


@dataclass(frozen=True, eq=False)
class Line(Mark):
    """A line through the points, in their order."""

    x: ArrayLike
    y: ArrayLike
    dash: Literal["solid", "dashed", "dotted"] = "solid"
    markers: bool = False


@dataclass(frozen=True, eq=False)
class Band(Mark):
    """The shaded area between two curves."""

    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    opacity: float = BAND_OPACITY


@dataclass(frozen=True, eq=False)
class Points(Mark):
    """Dots, with vertical error bars from ``low`` to ``high``, if they are given."""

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


@dataclass(frozen=True, eq=False)
class Ratios(Bars):
    """A forest plot: a dot for each label on a log scale. A label whose value is NaN has none."""

    captions: Sequence[str] = ()
    """What is written to the right of each row."""


type AnyMark = Line | Band | Points | Bars


@dataclass(frozen=True, eq=False)
class AtRisk:
    """The numbers at risk, which are written under a panel's time axis."""

    times: Sequence[float]
    counts: Mapping[str, Sequence[str]]
    """For each curve's name, its number at each time."""


@dataclass(frozen=True, eq=False)
class Panel:
    """Marks that share one pair of axes."""

    marks: Sequence[AnyMark]
    x_title: str = ""
    y_title: str = ""
    title: str = ""
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    whole_x: bool = False
    """Put ticks only at whole numbers."""
    log_y: bool = False
    x_ticks: Mapping[float, str] | None = None
    """The only ticks, with their labels. A second line in a label can give the number at risk."""
    at_risk: AtRisk | None = None


@dataclass(frozen=True, eq=False)
class Chart:
    """Panels in rows of up to three, with one legend. All text is shown as typed.

    Attributes
    ----------
    panels : sequence of Panel
        The plots, in reading order.
    colours : dict of str to str
        Colours by name in the legend. Other names take the palette's, in order of appearance.
    main : int
        The position of the panel to draw when there is room for only one.
    wide : bool
        Whether the figure is two journal columns wide, even if it has only one panel.
    """

    panels: Sequence[Panel]
    colours: Mapping[str, str] = field(default_factory=dict)
    main: int = -1
    wide: bool = False

    def names(self) -> list[str]:
        """The names in the legend, in order of appearance."""
        return list(dict.fromkeys(m.name for panel in self.panels for m in panel.marks if m.name))

    def colour_of(self, mark: Mark) -> str:
        """The mark's own colour, or else the one that goes with its name."""
        if mark.colour or not mark.name:
            return mark.colour or GREY
        return self.colours.get(mark.name, PALETTE[self.names().index(mark.name) % len(PALETTE)])
