"""Cluster-robust standard errors (CR2) with Satterthwaite's degrees of freedom, after Tipton and Pustejovsky (2015).

They hold even where the effects' own standard errors are wrong, as autocorrelation makes them. With the fitted
covariance V = LL′ of cluster j, its residuals e are adjusted by A = L(L′(V − XMX′)L)^(−1/2)L′. With p = AWXM, the
variance of a coefficient is Σ (p′e)², and its degrees of freedom are (Σ gⱼⱼ)² / ΣΣ gᵢⱼ², where gᵢⱼ is the covariance
of p′e in clusters i and j under the model: p′Vp if they are the same, less (X′p)ᵢ′M(X′p)ⱼ.
"""

from collections.abc import Iterator

import numpy as np

from sced_meta.reml import RemlFit
from scedcore import Floats, Ints

#: An eigenvalue below this share of V² counts as 0: the cluster alone then decides a coefficient.
_SINGULAR = 1e-10


def robust_errors(model: RemlFit) -> tuple[Floats, Floats]:
    """Each coefficient's standard error and degrees of freedom, (R, P)."""
    parts = zip(*(_of_clusters(model, members) for members in _by_size(model)), strict=True)
    scores, own, on_design = (np.concatenate(part, axis=1) for part in parts)
    covariance = model.covariance
    shared = np.einsum("rcpk,rpq,rcqk->rck", on_design, covariance, on_design)
    outer = covariance[:, None] @ np.einsum("rcpk,rcqk->rkpq", on_design, on_design)
    squares = (own**2 - 2 * own * shared).sum(1) + np.einsum("rkpq,rkqp->rk", outer, outer)
    return np.sqrt((scores**2).sum(1)), (own - shared).sum(1) ** 2 / squares


def _by_size(model: RemlFit) -> Iterator[Ints]:
    """(clusters, n) the effects of the clusters that have n, for each n."""
    starts, sizes = model.effects.starts, np.bincount(model.effects.cluster)
    for size in np.unique(sizes):
        yield starts[sizes == size, None] + np.arange(size)


def _of_clusters(model: RemlFit, members: Ints) -> tuple[Floats, Floats, Floats]:
    """p′e and p′Vp, each (R, clusters, P), and X′p (R, clusters, P, P)."""
    effects, used = model.effects, model.effects.used[:, members]
    between, within = model.variances.T[..., None, None]
    covariance = between[..., None] * (used[..., None] & used[..., None, :])
    covariance += (effects.variance[:, members] + within)[..., None] * np.eye(members.shape[1])
    design = effects.design[members] * used[..., None]
    root = np.linalg.cholesky(covariance)
    of_residuals = covariance - design @ model.covariance[:, None] @ design.mT
    values, vectors = np.linalg.eigh(root.mT @ of_residuals @ root)
    floor = _SINGULAR * (covariance.diagonal(0, -2, -1) * used).max(-1, keepdims=True) ** 2
    inverse_roots = np.where(values > floor, values, np.inf) ** -0.5
    turned = root @ vectors
    adjusted = turned @ (inverse_roots[..., None] * (turned.mT @ model.weighted_design[:, members]))
    adjusted = adjusted @ model.covariance[:, None]
    scores = (model.residuals[:, members, None] * adjusted).sum(-2)
    return scores, (adjusted * (covariance @ adjusted)).sum(-2), design.mT @ adjusted
