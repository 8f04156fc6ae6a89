"""The example models in NumPyro, with the priors and parameters of their model files."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from numpyro import distributions as dist
from numpyro import factor, sample

Data = dict[str, Any]


def logistic(d: Data) -> None:
    a = sample("a", dist.Normal(0, 5))
    beta = sample("beta", dist.Normal(0, 2.5).expand([d["K"]]))
    sample("y", dist.Bernoulli(logits=a + d["X"] @ beta), obs=d["y"])


def student(d: Data) -> None:
    a = sample("a", dist.Normal(0, 10))
    beta = sample("beta", dist.Normal(0, 5).expand([d["K"]]))
    sigma = sample("sigma", dist.HalfNormal(5))
    nu = sample("nu", dist.Gamma(2, 0.1))
    # Scalar arguments keep NumPyro from evaluating lgamma(nu) once a row.
    sample("y", dist.StudentT(nu, 0, sigma), obs=d["y"] - a - d["X"] @ beta)


def stretched(d: Data) -> None:
    baseline = sample("baseline", dist.Normal(0, 1))
    amplitude = sample("amplitude", dist.LogNormal(0, 1))
    tau = sample("tau", dist.LogNormal(2, 2))
    beta = sample("beta", dist.Uniform(0, 2))
    sigma = sample("sigma", dist.HalfNormal(1))
    decay = jnp.exp(-jnp.exp(beta * (np.log(d["t"]) - jnp.log(tau))))
    sample("y", dist.Normal(baseline + amplitude * decay, sigma), obs=d["y"])


def oscillation(d: Data) -> None:
    baseline = sample("baseline", dist.Normal(0, 1))
    amplitude = sample("amplitude", dist.LogNormal(0, 1))
    rate = sample("rate", dist.LogNormal(-1, 1))
    omega = sample("omega", dist.LogNormal(1, 0.3))
    phase = sample("phase", dist.Normal(0, 1))
    sigma = sample("sigma", dist.HalfNormal(1))
    wave = jnp.exp(-rate * d["t"]) * jnp.cos(omega * d["t"] + phase)
    sample("y", dist.Normal(baseline + amplitude * wave, sigma), obs=d["y"])


def poisson(d: Data) -> None:
    mu = sample("mu", dist.Normal(0, 2))
    tau = sample("tau", dist.HalfNormal(1))
    b = sample("b", dist.Normal(0, 1))
    u = sample("u", dist.Normal(mu, tau).expand([int(d["site"].max())]))
    log_rate = u[d["site"] - 1] + b * d["X"][:, 0]
    # dist.Poisson would take the log of an exp, and lgamma of the counts, at every step.
    factor("y", jnp.sum(d["y"] * log_rate - jnp.exp(log_rate)))


def xpcs(d: Data) -> None:
    offset = sample("offset", dist.Normal(1, 0.5))
    contrast = sample("contrast", dist.Uniform(0, 1))
    d0 = sample("D0", dist.LogNormal(6, 1.5))
    power = sample("alpha", dist.Normal(-0.5, 0.5)) + 1
    d_offset = sample("D_offset", dist.LogNormal(3, 1))
    sigma = sample("sigma", dist.HalfNormal(0.1))
    rise = jnp.exp(power * np.log(d["t2"])) - jnp.exp(power * np.log(d["t1"]))
    spread = jnp.abs(d0 / power * rise + d_offset * (d["t2"] - d["t1"]))
    mean = offset + contrast * jnp.exp(-2 * d["q"] ** 2 * spread)
    sample("c2", dist.Normal(mean, sigma), obs=d["c2"])


def small(d: Data) -> None:
    vmax = sample("vmax", dist.LogNormal(2, 1))
    km = sample("km", dist.LogNormal(0, 1))
    sigma = sample("sigma", dist.HalfNormal(2))
    mean = vmax * d["substrate"] / (km + d["substrate"])
    sample("rate", dist.Normal(mean, sigma), obs=d["rate"])


MODELS: dict[str, Callable[[Data], None]] = {
    f.__name__: f
    for f in (logistic, student, stretched, oscillation, poisson, xpcs, small)
}
