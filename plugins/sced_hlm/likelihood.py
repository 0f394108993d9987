"""The deviance, with the fixed effects and the residual variance profiled out, and its exact derivatives.

The outcome has covariance σ²V, where V = R + ZGZ'. With W = [X, y], the deviance depends on the data through
S = W'V⁻¹W and log|V| alone. They start as each case's W'R⁻¹W and log|R|. Integrating out one level's random effects is
a small update of each unit's S by Woodbury's identity, after which the units add up to the next level. First and second
derivatives are carried along. S_z is the first z rows of S, and S_zz its leading z × z block.
"""

from typing import NamedTuple

import numpy as np
from numpy import einsum

from sced_hlm.algebra import Jet, sweep
from sced_hlm.errors import CaseRows, CrossProducts
from sced_hlm.parameters import CovarianceStructure, Point
from scedcore import Floats, Ints


class Conditional(NamedTuple):
    """The distribution of a level's random effects given the data and the coefficients β of the level above.

    It is kept as one rank-one update for each principal axis c of G.
    """

    #: (z, q, R): the axes, each times its standard deviation.
    factor: Floats
    #: For each axis, the row c'S_z / √pivot (m, units, R), and the pivot 1 + c'S_zz·c (units, R).
    rows: list[Floats]
    pivots: list[Floats]

    def moments(self) -> tuple[Floats, Floats]:
        """The covariance K = (G⁻¹ + S_zz)⁻¹ (z, z, units, R), and the gain KS_z (z, m, units, R).

        The mean is gain·[−β, 1].
        """
        z, roots = len(self.factor), list[Floats]()
        for axis, pivot in zip(self.factor.swapaxes(0, 1), self.pivots, strict=True):
            earlier = (root * einsum("ajr,ar->jr", row[:z], axis) for root, row in zip(roots, self.rows, strict=False))
            roots.append((axis[:, None] - sum(earlier)) / np.sqrt(pivot))
        root = np.array(roots)
        return einsum("iajr,ibjr->abjr", root, root), einsum("iajr,imjr->amjr", root, np.array(self.rows))


class Likelihood(NamedTuple):
    """The profiled likelihood at one point."""

    #: (m, m, R): S of the whole study.
    products: Jet
    conditionals: list[Conditional]
    #: (p, R): the generalized least-squares estimate β.
    coefficients: Floats
    #: (p, p, R): Φ = (X'V⁻¹X)⁻¹.
    covariance: Floats
    #: (R,): the residual sum of squares Q = (y − Xβ)'V⁻¹(y − Xβ).
    squares: Jet
    #: (R,): D = log|V|, plus log|X'V⁻¹X| under REML.
    logdet: Jet
    #: (R,): n, the number of measurements, less p under REML.
    size: Floats

    @property
    def deviance(self) -> Floats:
        """D + n·(1 + log(2πQ/n))"""
        return self.logdet.value + self.size * (1 + np.log(2 * np.pi * self.squares.value / self.size))

    @property
    def gradient(self) -> Floats:
        """∂D + n·∂Q/Q"""
        return self.logdet.first + self.size / self.squares.value * self.squares.first

    @property
    def hessian(self) -> Floats:
        """∂²D + n·(∂²Q/Q − ∂Q·∂Q'/Q²)"""
        total, first, second = self.squares
        return self.logdet.second + self.size / total * (second - first[:, None] * (first / total))

    @property
    def expected_hessian(self) -> Floats:
        """−∂²D − ∂D·∂D'/n, which is twice the Fisher information if V is linear in the parameters, or linearized."""
        return -self.logdet.second - self.logdet.first[:, None] * (self.logdet.first / self.size)


def evaluate(structure: CovarianceStructure, sums: CrossProducts, point: Point) -> Likelihood:
    return _assemble(structure, sums, point, *sums.weighted(point.values[structure.of_errors]))


def linearize(structure: CovarianceStructure, rows: CaseRows, sums: CrossProducts, point: Point) -> Likelihood:
    """The likelihood with the second derivatives that it would have if V were linear in its parameters."""
    values = point.values[structure.of_errors]
    products, logdet = sums.weighted(values)
    if structure.autocorrelation:
        of_products, of_logdet = rows.linearized_curvature(values)
        products, logdet = products._replace(second=of_products), logdet._replace(second=of_logdet)
    return _assemble(structure, sums, point, products, logdet)


def _assemble(
    structure: CovarianceStructure, sums: CrossProducts, point: Point, products: Jet, logdet: Jet
) -> Likelihood:
    conditionals = []
    for level, axes in enumerate(point.axes):
        groups = sums.clusters if level == 0 else None
        factor = axes * np.sqrt(structure.variances(point, level))
        products, logdet, conditional = _integrate_out(products, logdet, factor, groups)
        products, logdet = _differentiate_level(products, logdet, axes, structure.directions, groups)
        conditionals.append(conditional)
    products = Jet(*(one[..., 0, :] if conditionals else one.sum(-2) for one in products))
    return _profile(products, logdet, conditionals, sums.measured.sum(0), structure.reml)


def _integrate_out(products: Jet, logdet: Jet, factor: Floats, groups: Ints | None) -> tuple[Jet, Jet, Conditional]:
    """Adds ZGZ' to each unit's V, where G = factor·factor': S becomes S − S_z'KS_z, and log|V| gains log|I + GS_zz|.

    Taking one axis at a time needs no inverse of G or of S_zz, either of which may be singular. Let T be the identity
    less the gain in its first z rows, and Pₐ the first z rows of (∂ₐS)T. The new derivatives are T'(∂ₐS)T, and
    T'(∂ₐ∂_bS)T − Pₐ'KP_b − P_b'KPₐ. The second derivatives come back added up within `groups`.
    """
    value, first, second = products
    z, rows, pivots = len(factor), [], []
    for axis in factor.swapaxes(0, 1):
        row = einsum("amjr,ar->mjr", value[:z], axis)
        pivot = 1 + einsum("ajr,ar->jr", row[:z], axis)
        row /= np.sqrt(pivot)
        value = value - row[:, None] * row
        logdet = logdet._replace(value=logdet.value + np.log(pivot).sum(0))
        rows.append(row)
        pivots.append(pivot)
    conditional = Conditional(factor, rows, pivots)
    if len(first):
        covariance, gain = conditional.moments()
        logdet = _add_traces(logdet, covariance, products)
        first = first - einsum("amijr,injr->amnjr", first[:, :, :z], gain)
        top = first[:, :z]
        first = first - einsum("imjr,ainjr->amnjr", gain, top)
        cross = _summed_product("aimjr,binjr->abmn", top, einsum("ikjr,akmjr->aimjr", covariance, top), groups)
        half = second[:, :, :z] - 0.5 * einsum("abikjr,knjr->abinjr", second[:, :, :z, :z], gain)
        cross += _summed_product("imjr,abinjr->abmn", gain, half, groups)
        second = _summed(second, groups) - cross - cross.swapaxes(2, 3)
    return Jet(value, first, second), logdet, conditional


def _add_traces(logdet: Jet, covariance: Floats, products: Jet) -> Jet:
    """Adds the derivatives of log|K⁻¹| through S: tr(K∂ₐS), and tr(K∂ₐ∂_bS) − tr(K∂ₐS·K∂_bS)."""
    z = len(covariance)
    scaled = einsum("ikjr,akljr->ailjr", covariance, products.first[:, :z, :z])
    second = einsum("ikjr,abikjr->abr", covariance, products.second[:, :, :z, :z])
    second -= einsum("ailjr,blijr->abr", scaled, scaled)
    return Jet(logdet.value, logdet.first + einsum("aiijr->ar", scaled), logdet.second + second)


def _differentiate_level(
    products: Jet, logdet: Jet, axes: Floats, directions: Floats, groups: Ints | None
) -> tuple[Jet, Jet]:
    """Appends the derivatives by this level's own parameters, and adds the units up within `groups`, or all.

    With U = B'S_z, the derivative along E is −U'EU for S and tr(E·U_z·B) for log|V|. Second derivatives follow by the
    product rule, with each first derivative of U in the place of U.
    """
    value, first, second = products
    z, has_earlier = len(axes), len(first) > 0
    u = einsum("air,amjr->imjr", axes, value[:z])
    ub = einsum("iajr,akr->ikjr", u[:, :z], axes)
    minus_eu, rows = _rows_along(directions, -u)
    u_first = einsum(f"k{rows[-1]}jr,{rows}mjr->ekmjr", ub, minus_eu)
    own_first = _summed_product(f"{rows[-1]}mjr,{rows}njr->emn", u, minus_eu, groups)
    if has_earlier:
        u_first = np.concatenate([einsum("air,eamjr->eimjr", axes, first[:, :z]), u_first])
        own_first = np.concatenate([_summed(first, groups), own_first])
    half = _summed_product(f"a{rows[-1]}mjr,{rows}njr->aemn", u_first, minus_eu, groups)
    products = Jet(_summed(value, groups), own_first, _bordered(second, half + half.swapaxes(2, 3)))
    trace = einsum("eik,ikr->er", directions, ub.sum(2))
    traces = einsum("eik,aikr->aer", directions, einsum("aibr,bkr->aikr", u_first[:, :, :z].sum(3), axes))
    return products, Jet(logdet.value, np.concatenate([logdet.first, trace]), _bordered(logdet.second, traces))


def _rows_along(directions: Floats, u: Floats) -> tuple[Floats, str]:
    """Row i of EU for each direction e, and the subscripts of these two axes.

    If G is diagonal, only row e of EU is not 0, and it is that of U. One axis then serves as both.
    """
    return (u, "e") if len(directions) == len(u) else (np.tensordot(directions, u, 1), "ei")


def _summed(values: Floats, groups: Ints | None) -> Floats:
    """The sums over the units of each group, or over all units."""
    if groups is None:
        return values.sum(-2, keepdims=True)
    order = groups.argsort(kind="stable")
    return np.add.reduceat(values.take(order, -2), np.flatnonzero(np.diff(groups[order], prepend=-1)), -2)


def _summed_product(subscripts: str, left: Floats, right: Floats, groups: Ints | None) -> Floats:
    if groups is None:
        return einsum(subscripts + "r", left, right)[..., None, :]
    return _summed(einsum(subscripts + "jr", left, right), groups)


def _bordered(block: Floats, columns: Floats) -> Floats:
    """The symmetric matrix that begins with `block` and ends with `columns`."""
    old = len(block)
    if not old:
        return columns
    return np.concatenate([np.concatenate([block, columns[:old].swapaxes(0, 1)]), columns], 1)


def _profile(products: Jet, logdet: Jet, conditionals: list[Conditional], count: Floats, reml: bool) -> Likelihood:
    """Profiles out β. With r = [−β, 1], Q = r'Sr, ∂ₐQ = r'(∂ₐS)r, and ∂ₐ∂_bQ = r'(∂ₐ∂_bS)r − 2·r'(∂ₐS)Φ(∂_bS)r."""
    p = len(products.value) - 1
    swept, pivots = sweep(products.value, np.zeros(p))
    covariance, coefficients = -swept[:p, :p], swept[:p, p]
    r = -swept[p]
    r[p] = 1
    first_r = einsum("amnr,nr->amr", products.first, r)
    second = einsum("abmnr,mnr->abr", products.second, r[:, None] * r)
    second -= 2 * einsum("amr,bmr->abr", first_r[:, :p], einsum("mnr,bnr->bmr", covariance, first_r[:, :p]))
    squares = Jet(swept[p, p], einsum("amr,mr->ar", first_r, r), second)
    if reml:
        logdet = logdet._replace(value=logdet.value + np.log(pivots).sum(0))
        logdet = _add_traces(logdet, covariance[..., None, :], Jet(*(one[..., None, :] for one in products)))
    return Likelihood(products, conditionals, coefficients, covariance, squares, logdet, count - p if reml else count)
