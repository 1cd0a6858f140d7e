"""Draw test accuracy against training time on MNIST into docs/accuracy-time.png.

The runs are those of other benchmarks, at their latest result. Any that is missing is run now.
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
from matplotlib.ticker import FormatStrFormatter, NullFormatter
from PIL import Image
from published import WEIGHTED_IN_FULL

PICTURE = HERE.parents[1] / "docs" / "accuracy-time.png"
BLUE, ORANGE, GREY = "#0b63b6", "#c8501e", "#555555"
PLACES = {
    "right": (-1, (5, 0), "left", "center"),
    "above": (-1, (0, 5), "center", "bottom"),
    "above left": (-1, (4, 5), "right", "bottom"),
    "below the start": (0, (0, -5), "center", "top"),
    "right of the start": (0, (6, 0), "left", "top"),
}


def draw(
    axes: Axes, label: str, points: Sequence[Sequence[float]], colour: str, place: str
) -> None:
    axes.plot(*zip(*points, strict=True), marker="o", markersize=2.5, linewidth=1.2, color=colour)
    at, offset, ha, va = PLACES[place]
    style = {"textcoords": "offset points", "ha": ha, "va": va, "color": colour, "fontsize": 8.5}
    axes.annotate(label, points[at], offset, **style)


def draw_job(axes: Axes, job: Job, place: str, note: str = "") -> None:
    points = [(point.seconds, point.score) for point in measure(job, reuse=True).curve]
    threads = {-1: "every core", 1: "1 thread"}.get(job.threads, f"{job.threads} threads")
    draw(
        axes,
        f"{job.library}\n{note}{threads}",
        points,
        BLUE if job.library == OURS else GREY,
        place,
    )


def run() -> Iterator[Target]:
    figure = Figure(figsize=(11, 4), layout="constrained")
    weighted, shared, tolerant = figure.subplots(1, 3, sharey=True)

    weighted.set_title("2000 weighted clauses a class", loc="left", fontsize=10)
    draw_job(weighted, WEIGHTED_IN_FULL, "right")
    draw_job(weighted, three_epochs(WEIGHTED, "pyTsetlinMachineParallel", 2), "above")
    draw_job(weighted, three_epochs(WEIGHTED, "pyTsetlinMachine", 1), "right of the start")

    shared.set_title("2500 shared clauses", loc="left", fontsize=10)
    draw_job(shared, COALESCED.but(epochs=each_epoch(6)), "above")
    draw_job(shared, three_epochs(COALESCED, "green_tsetlin", 1), "above")

    tolerant.set_title("Fuzzy clauses", loc="left", fontsize=10)
    few = f"{FUZZY.settings['n_clauses']} clauses, "
    draw_job(tolerant, FUZZY.but(epochs=each_epoch(50)), "right of the start", few)
    draw_job(tolerant, fuzzy.RACE, "above left", "tuned, ")
    if peer := fuzzy.tsetlin_jl():
        races = sorted(peer["races"], key=lambda race: race[-1][0])
        draw(tolerant, f"Tsetlin.jl\n{few}1 thread", peer["curve"], ORANGE, "right of the start")
        draw(tolerant, "Tsetlin.jl\ntuned, 2 threads", races[len(races) // 2], ORANGE, "above")

    for axes in weighted, shared, tolerant:
        axes.set(xscale="log", xlabel="seconds of training")
        left, right = axes.get_xlim()
        axes.set_xlim(left / 1.5, 3 * right)  # room for the labels
        axes.xaxis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="0.92")
    weighted.set_ylabel("MNIST test accuracy after each epoch, %")

    path = RECORDS / PICTURE.name if options.trial else PICTURE
    figure.savefig(path, dpi=110)
    with Image.open(path) as image:
        image.convert("RGB").quantize(64).save(path, optimize=True)
    print(f"wrote {path}, {path.stat().st_size / 1000:.0f} kB")
    yield from ()
