"""A fit that says `converged` is one that an independent optimiser cannot improve, under any model."""

import numpy as np
import pytest
from optimiser import Model

import snmf

pytestmark = pytest.mark.filterwarnings("ignore::snmf.NotConverged", "ignore:the penalty has removed")


def draw_data(random, settings):
    rows, columns, rank = random.integers(8, 25), random.integers(10, 35), random.integers(1, 5)
    w = random.random((rows, rank)) ** random.integers(1, 5)
    product = w @ random.random((rank, columns)) ** random.integers(1, 4)
    x = product * np.exp(10 ** random.uniform(-2.5, -0.3) * random.standard_normal(product.shape))
    beta = Model(x, settings).beta
    if beta == 2 and random.random() < 0.25:
        x += 0.3 * x.mean() * random.standard_normal(x.shape)
        settings["negative"] = "keep"
    elif beta >= 1 and random.random() < 0.2:
        x = random.poisson(x * 10 / x.mean()).astype(float)
    if random.random() < 0.25:
        x *= 10 ** random.uniform(0, 3, (rows, 1) if random.random() < 0.5 else columns)
    if settings["loss"] == "huber":
        settings["huber_delta"] = 0.1 * np.median(abs(x[x != 0]))
        x[random.random(x.shape) < 0.03] *= 10 ** random.uniform(0, 5)
    if random.random() < 0.15:
        settings.update(init_w=w[:, : random.integers(1, rank + 1)])
        settings["fixed_w"] = settings["init_w"].shape[1]
    return x, int(rank)


def draw_weights(random, shape):
    weights = 10 ** (random.uniform(0, 2) * random.standard_normal(shape if random.random() < 0.5 else shape[1]))
    if random.random() < 0.3:
        weights.flat[random.integers(weights.size)] *= 10 ** random.uniform(3, 9)
    if random.random() < 0.3:
        weights[random.random(weights.shape) < 0.1] = 0
    return weights


def draw_penalties(random, x, settings):
    """Each is a share of the loss that a fit by a constant has, at factors of the usual sizes."""
    model = Model(x, settings)
    typical = np.nanmean(abs(x))
    loss = (model.weights * model.terms(np.full(x.shape, typical))).sum()
    sides = ("w", "h", "wh")[random.integers(3)]
    size = np.sqrt(typical) if sides == "wh" or "fixed_w" in settings else typical * np.sqrt(x.size / max(x.shape))
    for side in sides:
        for power in ((1,), (2,), (1, 2))[random.integers(3)]:
            settings[f"l{power}_{side}"] = 10 ** random.uniform(-4, 0) * loss / (max(x.shape) * size**power)


def draw_model(seed):
    random = np.random.default_rng(seed)
    settings = {"loss": ("frobenius", "kl", "is", "beta", "huber")[seed % 5]}
    if settings["loss"] == "beta":
        settings["beta"] = random.choice([-1, 0.3, 0.5, 1.5, 3])
    x, rank = draw_data(random, settings)
    unit = 10 ** random.uniform(-12, 12)
    x *= unit
    if "huber_delta" in settings:
        settings["huber_delta"] *= unit
    if random.random() < 0.35:
        x[random.random(x.shape) < random.uniform(0.02, 0.25)] = np.nan
    if random.random() < 0.4:
        settings["weights"] = draw_weights(random, x.shape)
    if random.random() < 0.4:
        draw_penalties(random, x, settings)
    has_weightless_samples = not np.broadcast_to(settings.get("weights", 1), x.shape).any(axis=0).all()
    if random.random() < 0.2 and settings.get("fixed_w") != rank and not has_weightless_samples:
        settings["sparseness_" + "wh"[random.integers(2)]] = random.uniform(0.1, 0.6)
    return Model(x, settings), rank


def fit_and_gain(seed):
    model, rank = draw_model(seed)
    # Shrinkage adds a term of snmf's own choosing to the objective.
    shrinkage = {"shrinkage": 0} if (model.weights == 0).any() else {}
    result = snmf.factorize(model.x, rank, **model.settings, **shrinkage, seed=seed, threads=1)
    factors = [np.array(result.W), np.array(result.H.T)]
    reached = model.objective(factors)
    assert reached == pytest.approx(result.summary["loss"] + result.summary.get("penalty", 0), rel=1e-4, abs=0)
    return result, 1 - model.lowest_from(factors) / reached


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_no_converged_fit_has_a_hundredth_left_to_gain(first):
    outcomes = {seed: fit_and_gain(seed) for seed in range(first, first + 50)}
    gains = {seed: gain for seed, (result, gain) in outcomes.items() if result.summary["status"] == "converged"}
    assert {seed: gain for seed, gain in gains.items() if not gain < 0.01} == {}
    assert len(gains) >= 45
