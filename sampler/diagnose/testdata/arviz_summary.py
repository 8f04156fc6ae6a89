"""Read a JSON list of [chain][draw] arrays, and print ArviZ's figures for each."""

import json
import sys

import arviz
import numpy


def summarise(chains: list[list[float]]) -> dict[str, float]:
    draws = numpy.array(chains)
    q5, q50, q95 = numpy.quantile(draws, [0.05, 0.5, 0.95])
    figures = {
        "Mean": draws.mean(),
        "SD": draws.std(ddof=1),
        "MCSEMean": arviz.mcse(draws, method="mean"),
        "Q5": q5,
        "Q50": q50,
        "Q95": q95,
        "ESSBulk": arviz.ess(draws, method="bulk"),
        "ESSTail": arviz.ess(draws, method="tail", prob=(0.05, 0.95)),
    }
    if len(chains) > 1:
        figures["Rhat"] = arviz.rhat(draws)
    return {name: float(value) for name, value in figures.items()}


json.dump([summarise(chains) for chains in json.load(sys.stdin)], sys.stdout)
