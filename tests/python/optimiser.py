"""Every model's objective from its definition, and a float64 optimiser for it that shares nothing with snmf."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import brentq
from scipy.special import kl_div


def hoyer(vector):
    root = np.sqrt(len(vector))
    return (root - vector.sum() / np.linalg.norm(vector)) / (root - 1)


def at_sparseness(vector, sparseness):
    """The soft threshold that has this sparseness, at the vector's own norm."""
    top = vector.max()
    threshold = brentq(lambda t: hoyer(np.maximum(vector / top - t, 0)) - sparseness, -1e6, 1 - 1e-12, xtol=1e-15)
    cut = np.maximum(vector / top - threshold, 0)
    return cut * np.linalg.norm(vector) / np.linalg.norm(cut)


@dataclass
class Model:
    """`settings` are those of snmf.factorize. Factors come as [W, H.T]."""

    x: np.ndarray
    settings: dict = field(default_factory=dict)

    def __post_init__(self):
        get = self.settings.get
        self.beta = {"kl": 1, "is": 0, "beta": get("beta")}.get(get("loss"), 2)
        self.delta = get("huber_delta", np.inf)
        weights = np.broadcast_to(get("weights", 1.0), self.x.shape)
        self.weights = np.where(np.isnan(self.x), 0, weights / weights.mean())
        self.known = np.where(self.weights > 0, self.x, 1)
        self.penalties = [(get(f"l1_{side}", 0), get(f"l2_{side}", 0)) for side in "wh"]
        self.sparseness = [get(f"sparseness_{side}") for side in "wh"]
        self.fixed = get("fixed_w", 0)
        is_set = [any(penalty) for penalty in self.penalties]
        self.unit_side = is_set.index(False) if sum(is_set) == 1 else None

    def terms(self, fit):
        x, beta = self.known, self.beta
        if beta == 2:
            clipped = np.minimum(abs(x - fit), self.delta)
            return clipped * (abs(x - fit) - clipped / 2)
        if beta == 1:
            return kl_div(x, fit)
        if beta == 0:
            return x / fit - np.log(x / fit) - 1
        return (x**beta + (beta - 1) * fit**beta - np.where(x > 0, beta * x * fit ** (beta - 1), 0)) / (
            beta * (beta - 1)
        )

    def objective(self, factors):
        with np.errstate(all="ignore"):
            loss = (self.weights * self.terms(factors[0] @ factors[1].T))[self.weights > 0].sum()
        return loss + sum(
            l1 * f.sum() + l2 * (f**2).sum() / 2 for (l1, l2), f in zip(self.penalties, factors, strict=True)
        )

    def feasible(self, factors):
        factors = [np.maximum(factor, 0) for factor in factors]
        for side, factor in enumerate(factors):
            for k in range(self.fixed if side == 0 else 0, factor.shape[1]):
                if self.sparseness[side] is not None and factor[:, k].any():
                    factor[:, k] = at_sparseness(factor[:, k], self.sparseness[side])
                if side == self.unit_side and k >= self.fixed:
                    factor[:, k] /= np.linalg.norm(factor[:, k])
        return factors

    def normals(self, factors):
        """The gradient of each constraint."""
        for side, factor in enumerate(factors):
            for k in range(factor.shape[1]):
                vector, rows = factor[:, k], []
                if self.sparseness[side] is not None and vector.any():
                    rows.append(1 - vector * vector.sum() / (vector @ vector))
                if side == self.unit_side and k >= self.fixed:
                    rows.append(vector)
                for row in rows:
                    parts = [np.zeros_like(f) for f in factors]
                    parts[side][:, k] = row
                    yield np.concatenate([part.ravel() for part in parts])

    def gradient_and_curvature(self, factors):
        """Gauss and Newton's, over W's entries and then those of H.T."""
        (w, h), rank = factors, factors[0].shape[1]
        fit = w @ h.T
        if self.beta != 2:
            fit = np.maximum(fit, 1e-9 * np.where(self.known > 0, self.known, self.known.mean()))
        weights = self.weights * fit ** (self.beta - 2) / np.maximum(1, abs(self.known - fit) / self.delta)
        slopes = weights * (fit - self.known)
        own = [
            np.einsum("ia,ikl->ikal", np.eye(len(c)), np.einsum("ij,jk,jl->ikl", c, b, b)).reshape(len(c) * rank, -1)
            + l2 * np.eye(len(c) * rank)
            for c, b, (_, l2) in zip((weights, weights.T), (h, w), self.penalties, strict=True)
        ]
        mixed = np.einsum("ij,jk,il->ikjl", weights, h, w).reshape(w.size, h.size)
        gradient = [
            part + l1 + l2 * f
            for part, f, (l1, l2) in zip((slopes @ h, slopes.T @ w), factors, self.penalties, strict=True)
        ]
        return np.concatenate([part.ravel() for part in gradient]), np.block([[own[0], mixed], [mixed.T, own[1]]])

    def lowest_from(self, factors, steps=40):
        """Levenberg and Marquardt's method on the entries that are free to move, projected after each step."""
        lowest, damping = self.objective(factors), 1e-3
        may_move = np.concatenate([(np.indices(factors[0].shape)[1] >= self.fixed).ravel(), np.ones(factors[1].size)])
        for _ in range(steps):
            point = np.concatenate([factor.ravel() for factor in factors])
            gradient, curvature = self.gradient_and_curvature(factors)
            diagonal = np.diag(curvature)
            free = (may_move > 0) & (diagonal > 0) & (point * diagonal > 1e-3 * gradient)
            sizes = np.sqrt(diagonal[free])
            scaled = curvature[np.ix_(free, free)] / sizes / sizes[:, None]
            for normal in self.normals(factors):
                along = normal[free] / sizes
                scaled = scaled + 1e4 * np.outer(along, along) / max(along @ along, 1e-300)
            while damping < 1e6:
                moved = point.copy()
                moved[free] -= np.linalg.solve(scaled + damping * np.eye(len(sizes)), gradient[free] / sizes) / sizes
                parts = np.split(moved, [factors[0].size])
                trial = self.feasible([part.reshape(factor.shape) for part, factor in zip(parts, factors, strict=True)])
                if self.objective(trial) < lowest:
                    factors, lowest, damping = trial, self.objective(trial), max(damping / 10, 1e-13)
                    break
                damping *= 10
        return lowest
