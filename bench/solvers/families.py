"""Kinds of data on which a plain descent from a random start often ends far from the best fit."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from bench.command import Array


@dataclass(frozen=True)
class Drawn:
    """The data, and the factors that it was made from."""

    x: Array
    w: Array
    h: Array
    weights: Array | None = None


@dataclass(frozen=True)
class Family:
    draw: Callable[[Generator], Drawn]
    loss: str = "frobenius"
    is_sparse: bool = False
    sparseness_w: float | None = None
    # Penalties, a beta or fixed columns, as a config has them.
    model: dict[str, float] = field(default_factory=dict)


def with_noise(random: Generator, w: Array, h: Array, share: float = 0.01) -> Drawn:
    product = w @ h
    return Drawn(np.maximum(0, product + share * product.mean() * random.standard_normal(product.shape)), w, h)


def as_counts(random: Generator, w: Array, h: Array) -> Drawn:
    return Drawn(random.poisson(w @ h).astype(np.float64), w, h)


def baseline(random: Generator) -> Drawn:
    w, h = random.random((200, 3)) ** 2, random.random((3, 300)) ** 2
    w = np.c_[w / (w @ h).std(), np.full(200, random.choice([30, 300, 1000]))]
    h = np.r_[h, np.ones((1, 300))]
    return Drawn(w @ h + 0.01 * random.standard_normal((200, 300)), w, h)


def unequal_groups(random: Generator) -> Drawn:
    w = np.kron(np.diag([10, 6, 3, 2, 1]), np.ones((8, 1))) * (random.random((40, 5)) + 0.2)
    h = np.kron(np.eye(5), np.ones((1, 6))) * (random.random((5, 30)) + 0.2)
    return Drawn(w @ h, w, h)


def unequal_counts(random: Generator) -> Drawn:
    w = np.kron(np.diag(np.geomspace(30, 1, 8)), np.ones((30, 1))) * random.gamma(1, 1, (240, 8))
    return as_counts(random, w, np.kron(np.eye(8), np.ones((1, 25))) * random.gamma(2, 0.5, (8, 200)))


def two_outlying_samples(random: Generator) -> Drawn:
    w, h = random.dirichlet([0.1] * 96, 5).T, random.gamma(0.7, 700, (5, 60))
    h[4] = 0
    h[4, :2] = 1e6
    return as_counts(random, w, h)


def in_units(units: Callable[[Generator], Array]) -> Callable[[Generator], Drawn]:
    def draw(random: Generator) -> Drawn:
        even = with_noise(random, random.random((60, 4)) ** 2, random.random((4, 80)) ** 2)
        scales = units(random)[:, None]
        return Drawn(even.x * scales, even.w * scales, even.h)

    return draw


dominant_feature = in_units(lambda random: np.r_[10.0 ** random.integers(3, 6), np.ones(59)])
mixed_units = in_units(lambda random: 10 ** (4 * random.random(60)))


def dominant_sample(random: Generator) -> Drawn:
    drawn = dominant_feature(random)
    return Drawn(drawn.x.T, drawn.h.T, drawn.w.T)


def alike_components(random: Generator) -> Drawn:
    w = random.integers(0, 11, (50, 5)) @ random.integers(0, 11, (5, 5))
    return with_noise(random, w.astype(np.float64), random.integers(0, 11, (5, 100)).astype(np.float64), 1e-4)


def spectra(random: Generator) -> Drawn:
    place = np.linspace(0, 1, 150)[:, None]
    peaks = np.exp(-(((place - random.random(5)) / random.uniform(0.03, 0.1, 5)) ** 2)) * np.geomspace(1, 0.05, 5)
    return with_noise(random, np.c_[peaks, 5 + place], random.random((6, 90)), 1e-4)


def topics(random: Generator) -> Drawn:
    return as_counts(random, random.dirichlet([0.05] * 400, 8).T, 60 * random.dirichlet([0.15] * 8, 300).T)


def unequal_parts(random: Generator) -> Drawn:
    """Each part covers 16 of 100 features evenly, which is a sparseness of 2/3."""
    w = np.stack([random.permutation(100) < 16 for _ in range(6)], axis=1).astype(np.float64)
    return with_noise(random, w, random.random((6, 120)) ** 2 * np.geomspace(20, 1, 6)[:, None], 0.05)


def parts_with_a_dominant_sample(random: Generator) -> Drawn:
    even = unequal_parts(random)
    scales = np.r_[1000, np.ones(119)]
    return Drawn(even.x * scales, even.w, even.h * scales)


def dominant_both_ways(random: Generator) -> Drawn:
    drawn = dominant_feature(random)
    scales = np.r_[1000, np.ones(79)]
    return Drawn(drawn.x * scales, drawn.w, drawn.h * scales)


def plain(random: Generator) -> Drawn:
    return with_noise(random, random.random((60, 4)) ** 2, random.random((4, 80)) ** 2, 0.03)


def plain_counts(random: Generator) -> Drawn:
    return as_counts(random, random.dirichlet([0.3] * 96, 5).T, random.gamma(0.7, 700, (5, 60)))


def hot_pixels(random: Generator) -> Drawn:
    drawn = plain(random)
    return Drawn(np.where(random.random(drawn.x.shape) < 0.01, 1000, drawn.x), drawn.w, drawn.h)


def uneven_errors(random: Generator) -> Drawn:
    w, h = random.random((60, 4)) ** 2 + 0.05, random.random((4, 80)) ** 2 + 0.05
    errors = 0.003 * np.exp(random.standard_normal((60, 80)))
    return Drawn(np.maximum(0, w @ h + errors * random.standard_normal(errors.shape)), w, h, errors**-2)


def heavy_sample(random: Generator) -> Drawn:
    drawn = plain(random)
    return Drawn(drawn.x, drawn.w, drawn.h, np.broadcast_to(np.r_[1e9, np.ones(79)], drawn.x.shape))


def power_spectra(random: Generator) -> Drawn:
    w, h = 10 ** (-6 * random.random((60, 4))), random.gamma(0.5, 1, (4, 80))
    return Drawn(w @ h * random.gamma(20, 1 / 20, (60, 80)), w, h)


FAMILIES = {
    "baseline": Family(baseline),
    "baseline, KL": Family(baseline, "kl"),
    "unequal groups": Family(unequal_groups),
    "unequal groups, KL": Family(unequal_groups, "kl"),
    "unequal counts, sparse": Family(unequal_counts, is_sparse=True),
    "unequal counts, sparse, KL": Family(unequal_counts, "kl", is_sparse=True),
    "two outlying samples": Family(two_outlying_samples),
    "two outlying samples, KL": Family(two_outlying_samples, "kl"),
    "dominant feature": Family(dominant_feature),
    "dominant feature, KL": Family(dominant_feature, "kl"),
    "dominant sample": Family(dominant_sample),
    "dominant feature and sample": Family(dominant_both_ways),
    "dominant sample, s_W 2/3": Family(parts_with_a_dominant_sample, sparseness_w=2 / 3),
    "mixed units": Family(mixed_units),
    "alike components": Family(alike_components),
    "spectra on a slope": Family(spectra),
    "topics, sparse, KL": Family(topics, "kl", is_sparse=True),
    "unequal parts, s_W 2/3": Family(unequal_parts, sparseness_w=2 / 3),
    "topics, sparse, s_W 0.75": Family(topics, is_sparse=True, sparseness_w=0.75),
    "L1 on H": Family(plain, model={"l1_h": 0.05}),
    "L2 on both": Family(plain, model={"l2_w": 0.1, "l2_h": 0.1}),
    "counts, KL, L2 on H": Family(plain_counts, "kl", model={"l2_h": 0.001}),
    "counts, KL, two fixed columns": Family(plain_counts, "kl", model={"fixed_w": 2}),
    "unequal parts, KL, s_W 2/3": Family(unequal_parts, "kl", sparseness_w=2 / 3),
    "hot pixels, Huber": Family(hot_pixels, "huber"),
    "uneven errors, weights": Family(uneven_errors),
    "heavy sample, weights": Family(heavy_sample),
    "power spectra, IS": Family(power_spectra, "is"),
}
