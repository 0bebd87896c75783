"""The results as one page of plots."""

import html
import io
import json
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")

Cases = list[dict[str, Any]]


def whiskers(spreads: Cases) -> list[list[float]]:
    return [
        [each["median"] - each["least"] for each in spreads],
        [each["most"] - each["median"] for each in spreads],
    ]


def races(cases: Cases) -> Figure:
    figure = Figure((4.2 * len(cases), 3.8), layout="constrained")
    for axes, case in zip(figure.subplots(1, len(cases), squeeze=False)[0], cases, strict=True):
        for colour, (who, side) in zip(COLOURS, case["sides"].items(), strict=False):
            for seed, (seconds, errors) in enumerate(side["curves"]):
                axes.plot(seconds, errors, color=colour, linewidth=1.2, label=None if seed else who)
        goal = case["to_error"]
        axes.axhline(goal, color="grey", linestyle=":")
        axes.set(
            title=case["work"],
            xscale="log",
            xlabel="seconds for each restart",
            ylabel="relative error",
            ylim=(0.98 * goal, 1.5 * goal),
        )
        axes.legend(fontsize=8)
    return figure


def small(all_cases: Cases) -> Figure:
    cases = [case for case in all_cases if "per_second" in case]
    figure = Figure((6.5, 4), layout="constrained")
    axes = figure.subplots()
    for colour, who in zip(COLOURS, cases[0]["per_second"], strict=False):
        rates = [case["per_second"][who] for case in cases]
        axes.errorbar(
            [case["cells"] for case in cases],
            [rate["median"] for rate in rates],
            whiskers(rates),
            color=colour,
            marker="o",
            label=who,
        )
    axes.set(
        title="Small restarts, at 200 iterations",
        xscale="log",
        yscale="log",
        xlabel="cells of X",
        ylabel="restarts a second",
    )
    axes.legend(fontsize=8)
    return figure


def limit(cases: Cases) -> Figure:
    shares = {case["work"]: case["share_of_sgemm"] for case in cases if "share_of_sgemm" in case}
    figure = Figure((6.5, 2), layout="constrained")
    axes = figure.subplots()
    axes.barh(
        list(shares),
        [share["median"] for share in shares.values()],
        xerr=whiskers(list(shares.values())),
        color=COLOURS[0],
    )
    axes.set(
        title="The two products over the whole solve time",
        xlabel="share of the core's SGEMM rate",
        xlim=(0, 1),
    )
    return figure


def without_curves(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_curves(inner) for key, inner in value.items() if key != "curves"}
    return [without_curves(inner) for inner in value] if isinstance(value, list) else value


def page(results: dict[str, Any]) -> str:
    parts = [
        '<!doctype html><meta charset="utf-8"><title>snmf benchmarks</title>',
        '<body style="font-family: sans-serif"><h1>snmf benchmarks</h1>',
    ]
    for name, draw in (("races", races), ("small", small), ("limit", limit)):
        if results.get(name):
            text = io.StringIO()
            with rc_context({"svg.fonttype": "none"}):
                draw(results[name]).savefig(text, format="svg")
            parts.append(text.getvalue()[text.getvalue().index("<svg") :])
    for name, cases in results.items():
        lines = "\n".join(json.dumps(without_curves(case)) for case in cases)
        parts.append(f'<h2>{name}</h2><pre style="white-space: pre-wrap">{html.escape(lines)}</pre>')
    return "\n".join(parts)
