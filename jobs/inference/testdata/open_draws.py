"""Open a run folder with CmdStanPy and ArviZ, and compare their figures with summary.csv."""

import csv
import json
import sys
from pathlib import Path

import arviz
import cmdstanpy
import numpy as np

run = Path(sys.argv[1])
fit = cmdstanpy.from_csv(sorted(str(path) for path in run.glob("draws/*.csv")))
labels = json.loads((run / "coords.json").read_text())
data = arviz.from_cmdstanpy(fit, log_likelihood="log_lik", **labels)
theirs = arviz.summary(data, round_to="none")
# By default ArviZ takes other quantiles for the tails than Stan's 5% and 95%.
tails = arviz.ess(data, method="tail", prob=(0.05, 0.95))
theirs["ess_tail"] = np.concatenate([tails[name].values.ravel() for name in data.posterior.data_vars])
with (run / "summary.csv").open(newline="") as file:
    ours = list(csv.DictReader(file))

assert sorted(theirs.index) == sorted(row["variable"] for row in ours), theirs.index
for row in ours:
    for column in ("mean", "sd", "mcse_mean", "ess_bulk", "ess_tail", "rhat"):
        want = theirs.loc[row["variable"], column.replace("rhat", "r_hat")]
        np.testing.assert_allclose(float(row[column]), want, rtol=1e-3, err_msg=f"{row['variable']} {column}")
print("log_lik", data.log_likelihood["log_lik"].shape, f"p_loo {arviz.loo(data).p:.0f}")
