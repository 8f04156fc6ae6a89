"""Sample DIR/data.json with NumPyro from DIR/init.json; write DIR/peer.npz.

Usage: peer.py MODEL DIR dense_e|diag_e LIMIT

Prints the seconds taken, with compilation and without imports or reading. After LIMIT
of those seconds the process is ended by SIGALRM. If the data have a `batch` column,
every batch is fitted by one compiled loop.
"""

import json
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import numpyro
from models import MODELS, Data
from numpyro.infer import MCMC, NUTS, init_to_value

CHAINS, WARMUP, DRAWS = 2, 1000, 1000
# Fits that advance together in the compiled loop.
VECTOR = 50


def read(path: Path) -> Data:
    values = json.loads(path.read_text())
    return {k: np.array(v) if isinstance(v, list) else v for k, v in values.items()}


def fit_one(chains: Callable[[int], Any], data: Data) -> Data:
    mcmc = chains(CHAINS)
    mcmc.run(jax.random.key(1), data)
    return dict(mcmc.get_samples())


def fit_each(chains: Callable[[int], Any], data: Data) -> Data:
    """Each core runs one chain of every fit. Draws come by fit, then by chain."""
    fits = len(np.unique(data["batch"]))
    sets = {k: v.reshape(fits, -1) for k, v in data.items() if np.ndim(v) == 1}

    def fit(key_and_set: tuple[Any, Data]) -> Any:
        mcmc = chains(1)
        mcmc.run(*key_and_set)
        return mcmc.get_samples()

    loop = jax.pmap(lambda keys: jax.lax.map(fit, (keys, sets), batch_size=VECTOR))
    draws = loop(jax.random.split(jax.random.key(1), (CHAINS, fits)))
    return {k: np.swapaxes(np.asarray(v), 0, 1).ravel() for k, v in draws.items()}


def main(model: str, folder: Path, metric: str, limit: float) -> None:
    numpyro.set_host_device_count(CHAINS)
    numpyro.enable_x64()
    numpyro.enable_validation(False)
    data = read(folder / "data.json")
    start = {k: 1.0 * v for k, v in read(folder / "init.json").items()}
    jax.devices()  # starting the backend counts as an import

    def chains(n: int) -> Any:
        kernel = NUTS(
            MODELS[model],
            dense_mass=metric == "dense_e",
            init_strategy=init_to_value(values=start),
        )
        return MCMC(
            kernel,
            num_warmup=WARMUP,
            num_samples=DRAWS,
            num_chains=n,
            chain_method="parallel",
            progress_bar=False,
        )

    signal.setitimer(signal.ITIMER_REAL, limit)
    began = time.perf_counter()
    fit = fit_each if "batch" in data else fit_one
    draws = jax.block_until_ready(fit(chains, data))
    print(time.perf_counter() - began)
    signal.setitimer(signal.ITIMER_REAL, 0)
    np.savez(folder / "peer.npz", **draws)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3], float(sys.argv[4]))
