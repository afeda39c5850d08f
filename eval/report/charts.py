"""The report's charts, as SVG data URIs."""

import io
import re
from collections.abc import Callable
from operator import itemgetter

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..comparison import pretrained
from ..results import select
from ..schema import BASE, TUNED, Record
from .comparison import Comparison
from .environment import data_uri
from .summary import Summary

COLOURS = {BASE: "#7a8594", TUNED: "#1263c7"}
_SHARE = re.compile(r"data\.share [\d.e-]+(, )?")  # in a run's label


def _axes(x: str, y: str) -> Axes:
    axes = Figure((4.6, 2.9), layout="constrained").subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)
    return axes


def _uri(axes: Axes) -> str:
    axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
    svg, figure = io.BytesIO(), axes.figure
    assert isinstance(figure, Figure)
    with rc_context({"svg.hashsalt": "whisper-adapt"}):
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return data_uri("image/svg+xml", svg.getvalue())


def loss_chart(losses: list[float]) -> str:
    axes = _axes("Step", "Training loss")
    stretches = np.array_split(np.arange(len(losses)), min(len(losses), 50))
    steps, values = [steps.mean() + 1 for steps in stretches], np.array(losses)
    axes.plot(steps, [values[steps].mean() for steps in stretches], color=COLOURS[TUNED])
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return _uri(axes)


def validation_chart(summary: Summary) -> str:
    validation = summary.results["validation"]
    axes = _axes("Epoch", f"Validation {validation['metric'].upper()} %")
    rates, kept = 100 * np.array(validation["epochs"]), validation["best_epoch"]
    axes.axhline(100 * validation["base"], color=COLOURS[BASE], linestyle="--", label="base, as served")
    axes.axhline(100 * validation["rate"], color=COLOURS[TUNED], linestyle="--", label="tuned, as served")
    axes.plot(range(1, len(rates) + 1), rates, "o-", color=COLOURS[TUNED], label="in training, greedy")
    axes.plot(kept, rates[kept - 1], "o", markersize=12, fillstyle="none", color=COLOURS[TUNED], label="kept")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(frameon=False)
    return _uri(axes)


def noise_chart(summary: Summary) -> str:
    axes = _axes("Signal-to-noise ratio, dB", f"{summary.metric.upper()} %")
    conditions = summary.distinct("condition")
    for model in summary.distinct("model"):
        scores = [summary.score(model, condition=condition) for condition in conditions]
        places, rates = range(len(scores)), [100 * score[summary.metric] for score in scores]
        axes.plot(places, rates, "o-", color=COLOURS[model], label=model)
        if all(bounds := [score[f"{summary.metric}_interval"] for score in scores]):
            low, high = 100 * np.array(bounds).T
            axes.fill_between(places, low, high, color=COLOURS[model], alpha=0.15, linewidth=0)
    axes.set_xticks(range(len(conditions)), [condition.removeprefix("snr") for condition in conditions])
    axes.legend(frameon=False)
    return _uri(axes)


def rate_chart(summary: Comparison) -> str | None:
    """A line for the runs that differ in their learning rate alone; None if no two rates were tried."""
    return _sweep_chart(summary, "lr", "Learning rate", lambda run: run["others"])


def learning_curve(summary: Comparison) -> str | None:
    """The same for the share of the training clips."""
    return _sweep_chart(summary, "share", "Share of the training clips", lambda run: _SHARE.sub("", run["setting"]))


def _sweep_chart(summary: Comparison, key: str, title: str, others: Callable[[Record], str]) -> str | None:
    runs = sorted(
        (run for run in select(summary.results["runs"], status="finished") if run.get(key)), key=itemgetter(key)
    )
    if len(values := sorted({run[key] for run in runs})) < 2:
        return None
    axes, metric = _axes(title, f"{summary.metric.upper()} %"), summary.metric
    lines = sorted({(run["model"], others(run)) for run in runs})
    for number, (model, setting) in enumerate(lines):
        own = [run for run in runs if (run["model"], others(run)) == (model, setting)]
        scores = [summary.score(run["name"]) for run in own]
        # A little apart, so that intervals do not hide each other.
        places = np.array([run[key] for run in own]) * 1.04 ** (number - (len(lines) - 1) / 2)
        label = ", ".join(filter(None, [model, setting.strip(", ")])).replace("$", r"\$")
        (line,) = axes.plot(places, [100 * score[metric] for score in scores], "o-", label=label)
        if all(bounds := [score[f"{metric}_interval"] for score in scores]):
            axes.vlines(places, *100 * np.array(bounds).T, color=line.get_color(), alpha=0.5)
        if pretrained(model) in summary.distinct("model"):
            axes.axhline(100 * summary.score(pretrained(model))[metric], color=line.get_color(), linestyle="--", lw=1)
    axes.set_xscale("log")
    axes.set_xticks(values, [f"{value:g}" for value in values])
    axes.minorticks_off()
    axes.legend(frameon=False, fontsize="small")
    return _uri(axes)
