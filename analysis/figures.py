"""What all plots share: their look, and their conversion to SVG."""

import io
from dataclasses import dataclass

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^Dv<>PX*h"

mpl.rcParams.update(
    {
        "font.size": 9,
        # Users' names stay text, and the same records give the same bytes.
        "text.parse_math": False,
        "svg.hashsalt": "fringebench",
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
)


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    svg: bytes


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def new_axes(x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(5.6, 3.6)).subplots()
    axes.set_xlabel(x_label)
    axes.set_ylabel(y_label)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    return axes


def finish(axes: Axes, name: str, caption: str) -> Plot:
    """Add the legend below the plot, and draw it."""
    lines = [line for line in axes.get_lines() if not str(line.get_label()).startswith("_child")]
    axes.legend(
        handles=lines,
        loc="upper left",
        bbox_to_anchor=(0, -0.16),
        frameon=False,
        ncol=2,
        fontsize=8,
    )
    output = io.BytesIO()
    figure = axes.get_figure()
    assert isinstance(figure, Figure)
    figure.savefig(
        output, format="svg", bbox_inches="tight", metadata={"Date": None, "Creator": None}
    )
    return Plot(name, caption, output.getvalue())
