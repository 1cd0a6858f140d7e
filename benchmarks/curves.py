"""Draw test accuracy against training time on MNIST into docs/accuracy-time.png.

All runs but one are those of other benchmarks, at their latest result. A missing one runs now.
"""

from collections.abc import Iterator, Sequence

import fuzzy
from harness.environments import HERE
from harness.jobs import OURS, Job, each_epoch
from harness.measuring import RECORDS, measure, options
from harness.targets import Target
from machines import COALESCED, FUZZY, WEIGHTED, three_epochs
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter
from PIL import Image
from published import WEIGHTED_IN_FULL

PICTURE = HERE.parents[1] / "docs" / "accuracy-time.png"
BLUE, GREY = "#0b63b6", "#555555"
# Which point a label stands beside, its offset, and its alignment.
AT_THE_END = -1, (6, 0), "left", "center"
OVER_THE_END = -1, (0, 6), "center", "bottom"
BEFORE_THE_END = -1, (-2, 7), "right", "bottom"
AT_THE_START = 0, (7, 0), "left", "center"

Curve = Sequence[Sequence[float]]


def draw(axes: Axes, label: str, points: Curve, colour: str, place: tuple) -> None:
    axes.plot(*zip(*points, strict=True), marker="o", markersize=2.5, linewidth=1.2, color=colour)
    at, offset, ha, va = place
    style = {"textcoords": "offset points", "ha": ha, "va": va, "color": colour, "fontsize": 9}
    axes.annotate(label, points[at], offset, **style)


def draw_job(axes: Axes, job: Job, place: tuple, note: str = "", *, reuse: bool = True) -> None:
    points = [(point.seconds, point.score) for point in measure(job, reuse=reuse).curve]
    draw(axes, job.library + note, points, BLUE if job.library == OURS else GREY, place)


def run() -> Iterator[Target]:
    figure = Figure(figsize=(9, 6.4), layout="constrained")
    weighted, shared, small, tuned = panels = figure.subplots(2, 2).ravel()
    titles = (
        "2000 weighted clauses a class",
        "2500 shared clauses, one thread",
        "20 fuzzy clauses a class, one thread",
        f"Fuzzy clauses tuned to reach {fuzzy.GOAL}%, two threads",
    )

    draw_job(weighted, WEIGHTED_IN_FULL, AT_THE_END, ", every core")
    for library, threads, place, note in (
        ("pyTsetlinMachineParallel", 2, OVER_THE_END, ",\ntwo threads"),
        ("pyTsetlinMachine", 1, AT_THE_START, ",\none thread"),
    ):
        draw_job(weighted, three_epochs(WEIGHTED, library, threads), place, note)
    draw_job(shared, three_epochs(COALESCED, OURS, threads=1), BEFORE_THE_END)
    draw_job(shared, three_epochs(COALESCED, "green_tsetlin", threads=1), AT_THE_END)
    draw_job(small, FUZZY.but(epochs=each_epoch(50)), BEFORE_THE_END, reuse=False)
    draw_job(tuned, fuzzy.RACE, BEFORE_THE_END)
    if peer := fuzzy.tsetlin_jl():
        races = sorted(peer["races"], key=lambda race: race[-1][0])
        draw(small, "Tsetlin.jl", peer["curve"], GREY, AT_THE_END)
        draw(tuned, "Tsetlin.jl", races[len(races) // 2], GREY, AT_THE_END)

    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title, loc="left", fontsize=10)
        axes.set_xscale("log")
        axes.margins(y=0.12)
        left, right = axes.get_xlim()
        axes.set_xlim(left, right * (right / left) ** 0.36)  # room for the labels
        axes.xaxis.set(
            major_locator=LogLocator(subs=(1, 3)),
            major_formatter=FormatStrFormatter("%g"),
            minor_formatter=NullFormatter(),
        )
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="0.92")
    figure.supxlabel("seconds of training", fontsize=10)
    figure.supylabel("MNIST test accuracy after each epoch, %", fontsize=10)

    path = RECORDS / PICTURE.name if options.trial else PICTURE
    figure.savefig(path, dpi=110)
    with Image.open(path) as image:
        image.convert("RGB").quantize(64).save(path, optimize=True)
    print(f"wrote {path}, {path.stat().st_size / 1000:.0f} kB")
    yield from ()
