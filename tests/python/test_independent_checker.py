"""A second checker of certificates, written from docs/proofs.md alone, in exact arithmetic.

It covers fans, pure lines, single vectors and scattered cones, where zeros are exact and so is the held sparseness.
"""

import copy
import json
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

import snmf


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def transpose(rows):
    return [list(column) for column in zip(*rows, strict=True)]


def det(rows):
    if not rows:
        return 1
    return sum((-1) ** j * x * det([row[:j] + row[j + 1 :] for row in rows[1:]]) for j, x in enumerate(rows[0]))


def gram(rows):
    return [[dot(a, b) for b in rows] for a in rows]


def axis(line):
    """The component that stands alone in a line or a corner, or None."""
    support = [k for k, x in enumerate(line) if x != 0]
    return support[0] if len(support) == 1 else None


def geometry(w, h, side, sums=None):
    """The lines of V and of U, and G. Only a line's direction matters, so none is scaled to sum 1."""
    v, u = (h, w) if side == "H" else (transpose(w), transpose(h))
    scales = [Fraction(s) / sum(row) for s, row in zip(sums or [1] * len(v), v, strict=True)]
    v = [[x * s for x in row] for s, row in zip(scales, v, strict=True)]
    return transpose(v), [[x / s for x, s in zip(row, scales, strict=True)] for row in u], gram(v)


def corner(lines, basis):
    """d_B and v_B by Cramer's rule; v_B is None where d_B is 0."""
    r = len(lines[0])
    if len(basis) != r - 1 or basis != sorted(set(basis)) or not all(0 <= t < len(lines) for t in basis):
        return 0, None
    cofactors = [det([lines[t] for t in basis] + [[int(j == k) for j in range(r)]]) for k in range(r)]
    d = sum(cofactors)
    return d, ([x / d for x in cofactors] if d else None)


def corners(lines, enclosure):
    """Points whose convex hull holds the polytope of these lines, or None if the enclosure fails."""
    r = len(lines[0])
    if "pure" in enclosure:
        holds = [axis(lines[t]) for t in enclosure["pure"]] == list(range(r))
        return [[int(j == k) for j in range(r)] for k in range(r)] if holds else None
    points, counters = [], Counter()
    for basis in enclosure["fan"]:
        d, point = corner(lines, basis)
        if d == 0:
            return None
        points.append(point)
        for i in range(r - 1):
            counters[tuple(basis[:i] + basis[i + 1 :])] += (1 if d > 0 else -1) * (-1) ** i
    return points if points and not any(counters.values()) else None


def only_axes_reach(points, g, axes):
    """Whether every point but the given axes is strictly inside the sphere, on which all the axes must lie."""
    low = g[0][0]
    if points is None or any(g[k][k] != low for k in range(len(g))):
        return False
    return all(axis(q) in axes or dot(q, [dot(row, q) for row in g]) < low for q in points)


def vector_holds(w, h, proof, held):
    lines, partner, g = geometry(w, h, proof["side"])
    k, u, fan = proof["component"], partner[proof["line"]], proof["fan"]
    if "cut" not in proof:
        return axis(u) == k and len(fan) == 1 and axis(corner(lines, fan[0])[1] or []) == k
    cut = [Fraction(x) for x in proof["cut"]]
    return proof["side"] in held and dot(cut, u) > 0 and only_axes_reach(corners([*lines, cut], proof), g, [k])


def proves_unique(w, h, fixed, certificate):
    w, h = ([[Fraction(x) for x in row] for row in factor.tolist()] for factor in (w, h))
    r, held = len(h), {"none": [], "w": ["W"], "h": ["H"], "both": ["W", "H"]}[fixed]
    if certificate["format"] != 1 or min(map(min, w + h)) < 0 or det(gram(h)) * det(gram(transpose(w))) == 0:
        return False
    if certificate["theorem"] == "sphere":
        lines, _, g = geometry(w, h, certificate["side"])
        return certificate["side"] in held and only_axes_reach(corners(lines, certificate["own"]), g, range(r))
    if certificate["theorem"] == "vectors":
        proofs = certificate["vectors"]
        whole = any({p["component"] for p in proofs if p["side"] == side} == set(range(r)) for side in "WH")
        return whole and all(vector_holds(w, h, proof, held) for proof in proofs)
    if certificate["theorem"] == "scattered" and min(certificate["sums"]) > 0:
        lines, partner, _ = geometry(w, h, certificate["side"], certificate["sums"])
        identity = [[int(j == k) for j in range(r)] for k in range(r)]
        others = corners(partner, certificate["partner"])
        if others is None or any(dot(q, q) > 1 for q in others):
            return False
        return only_axes_reach(corners(lines, certificate["own"]), identity, range(r))
    return False


def hexagon(x):
    return np.array([[x, 1, 1, x, 0, 0], [1, x, 0, 0, x, 1], [0, 0, x, 1, 1, x]])


EYE = np.eye(3)
CASES = {
    "fan": (EYE + 1, hexagon(0.25), "h", "sphere"),
    "fan_of_w": (hexagon(0.25).T, EYE + 1, "w", "sphere"),
    "pure": (EYE + 1, np.hstack([EYE, EYE + 1]), "h", "sphere"),
    "cuts": (16 * EYE + 1, hexagon(0.5), "h", "vectors"),
    "scattered": (hexagon(0.25).T, hexagon(0.25), "none", "scattered"),
}


@pytest.mark.parametrize("kind", CASES)
def test_a_certificate_holds_in_exact_arithmetic_and_needs_every_basis(kind):
    w, h, fixed, theorem = CASES[kind]
    result = snmf.certify(w, h, fixed=fixed, restarts=0)
    assert (result.verdict, result.certificate["theorem"]) == ("unique", theorem)
    assert proves_unique(result.W, result.H, fixed, result.certificate)

    edited = copy.deepcopy(result.certificate)
    for part in edited.get("vectors") or [edited[key] for key in ("own", "partner") if key in edited]:
        assert ("cut" in part) == (kind == "cuts")
        evidence = part["pure" if kind == "pure" else "fan"]
        for i in range(len(evidence)):
            removed = evidence.pop(i)
            assert not proves_unique(result.W, result.H, fixed, edited)
            evidence.insert(i, removed)


def test_anchors_hold_in_exact_arithmetic_and_need_every_basis(tmp_path):
    result = snmf.certify(np.vstack([EYE, EYE + 1]), hexagon(0.75), fixed="none", restarts=0)
    result.save(tmp_path / "out")
    certificate = result.certificate or json.loads((tmp_path / "out" / "partial_certificate.json").read_text())
    assert proves_unique(result.W, result.H, "none", certificate)
    for proof in certificate["vectors"]:
        assert "cut" not in proof
        removed = proof["fan"].pop()
        assert not proves_unique(result.W, result.H, "none", certificate)
        proof["fan"].append(removed)


def test_a_fan_proves_nothing_of_a_hexagon_with_a_second_solution_or_without_a_held_sparseness():
    certificate = snmf.certify(EYE + 1, hexagon(0.25), fixed="h", restarts=0).certificate
    assert not proves_unique(EYE + 1, hexagon(0.5), "h", certificate)
    assert not proves_unique(EYE + 1, hexagon(0.25), "none", certificate)
