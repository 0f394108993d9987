"""Fits the usable studies of a design, and gives the wanted combinations of their coefficients."""

from typing import NamedTuple

import attrs
import numpy as np

from sced_glmm import pseudo_likelihood
from sced_glmm.batches import put, spread, take, times
from sced_glmm.design import DesignMatrix
from sced_glmm.pseudo_likelihood import Estimates, solve
from sced_glmm.scores import unflagged
from sced_glmm.small_sample import Inference, infer
from sced_glmm.studies import Studies
from scedcore import Bools, Flag, Floats

#: Passes of pseudo-likelihood that give maximum likelihood its start.
_ROUGH_PASSES = 3


class Contrasts(NamedTuple):
    #: (R, c, p) of the shared coefficients, and (R, J, d, p) of each case's, for the design's columns.
    shared: Floats
    own: Floats


class Parameters(NamedTuple):
    #: (R, levels, q, q) for the design's columns, and (R,) α and ρ.
    covariances: Floats
    overdispersion: Floats
    autocorrelation: Floats
    #: (R, J, p)
    case_coefficients: Floats
    #: (R,). The deviance is NaN under pseudo-likelihood.
    deviance: Floats
    separated: Bools
    converged: Bools
    #: Where pseudo-likelihood held a variance parameter short of solving its equation.
    unsettled: Bools


class MixedFit(NamedTuple):
    inference: Inference
    parameters: Parameters
    #: (R, 2) the conditions that were given no slope and no differences between cases.
    flat: Bools
    #: (R,) why a study has no result.
    flags: list[Flag]


def estimate(design: DesignMatrix, contrasts: Contrasts, *, tests: bool) -> MixedFit:
    """Without `tests`, only the estimates are of use."""
    ml = design.asked.estimation == "ml"
    flat = design.sparse & (not ml)
    flags = design.obstacles(flat)
    usable = unflagged(flags)
    contrasts = take(contrasts, usable)
    if not ml:
        inference, parameters = _by_pseudo_likelihood(design, flat, usable, contrasts, tests)
    else:
        inference, parameters = _by_laplace(design, usable, contrasts, tests)
        # Pseudo-likelihood stands in where the maximum is infinite, and gives the tests that allow for dependence.
        infinite = spread(parameters, usable).separated
        flat = design.sparse & infinite[:, None]
        if (needed := infinite | (usable & design.choices.autocorrelation & tests)).any():
            among = needed[usable]
            other = _by_pseudo_likelihood(design, flat, needed, take(contrasts, among), tests)
            _borrow(inference, parameters, among, *other)
    parameters = spread(parameters, usable)
    flags.append(Flag.failed(usable & ~parameters.converged, "the fit did not converge"))
    return MixedFit(spread(inference, usable), parameters, flat, flags)


def with_each_case_corrected(design: DesignMatrix, fit: MixedFit, contrasts: Contrasts, among: Bools) -> Inference:
    """The results of these studies if each case's condition that stays at an end has half an event. Else NaN."""
    model = attrs.evolve(design.model, sharing=(2,))
    studies = design.studies(fit.flat, among, serial=True, each_case=True)
    at = pseudo_likelihood.fit(model, studies).estimates
    inference = infer(model, studies, solve(model, studies, at), *take(contrasts, among))
    return spread(_with_bounded_df(inference, design, fit.flat, among), among)


def _by_pseudo_likelihood(
    design: DesignMatrix, flat: Bools, usable: Bools, contrasts: Contrasts, tests: bool
) -> tuple[Inference, Parameters]:
    studies = design.studies(flat, usable, serial=True)
    at, converged, unsettled = pseudo_likelihood.fit(design.model, studies)
    solved = solve(design.model, studies, at)
    fixed, cases, _ = solved.means
    inference = _without_tests(contrasts, fixed, cases)
    if tests:
        inference = _with_bounded_df(infer(design.model, studies, solved, *contrasts), design, flat, usable)
        converged &= np.isfinite(inference.se).all(1)
    parameters = _parameters(studies, at, cases, np.full(len(converged), np.nan), converged)
    return inference, parameters._replace(unsettled=unsettled)


def _with_bounded_df(inference: Inference, design: DesignMatrix, flat: Bools, usable: Bools) -> Inference:
    """Satterthwaite's formula can give fewer df than a t test on the cases' own effects has, or more than the data."""
    least, most = design.between_df[usable, -1:], design.within_df(flat)[usable, None]
    return inference._replace(
        df=np.fmin(np.fmax(inference.df, least), most),
        case_df=np.fmin(np.fmax(inference.case_df, least[:, None]), most[:, None]),
    )


def _by_laplace(design: DesignMatrix, usable: Bools, contrasts: Contrasts, tests: bool) -> tuple[Inference, Parameters]:
    from sced_glmm import laplace

    model, nothing_flat = design.model, np.zeros(design.sparse.shape, bool)
    studies = design.studies(nothing_flat, usable, serial=False)
    rough = pseudo_likelihood.fit(model, studies, _ROUGH_PASSES).estimates
    best = laplace.fit(model, studies, rough, solve(model, studies, rough).means.fixed)
    inference = _without_tests(contrasts, best.coefficients, best.case_coefficients)
    if tests:
        between = design.between_df[usable, -1:]
        within = np.maximum(design.within_df(nothing_flat)[usable] - model.q * design.between_df[usable].sum(1), 1)
        varies = np.array([name.partition(":")[0] in design.asked.random for name in design.names])
        inference = inference._replace(
            se=np.sqrt(np.vecdot(contrasts.shared @ best.covariance, contrasts.shared)),
            df=np.where((contrasts.shared != 0) @ varies, between, within[:, None]),
        )
    if tests and contrasts.own.size:
        working = infer(model, studies, solve(model, studies, best.estimates), *contrasts)
        working = _with_bounded_df(working, design, nothing_flat, usable)
        inference = inference._replace(case_se=working.case_se, case_df=working.case_df)
    return inference, _parameters(studies, best.estimates, best.case_coefficients, best.deviance, best.converged)


def _without_tests(contrasts: Contrasts, fixed: Floats, cases: Floats) -> Inference:
    shared, own = times(contrasts.shared, fixed), times(contrasts.own, cases)
    return Inference(shared, shared * np.nan, shared * np.nan, own, own * np.nan, own * np.nan)


def _parameters(studies: Studies, at: Estimates, cases: Floats, deviance: Floats, converged: Bools) -> Parameters:
    autocorrelation = np.where((studies.lags == 1).any((1, 2)), at.autocorrelation, np.nan)
    separated = np.any(studies.separated, (1, 2))
    outcome = separated, converged, np.zeros_like(converged)
    return Parameters(at.covariances, at.overdispersion, autocorrelation, cases, deviance, *outcome)


def _borrow(inference: Inference, parameters: Parameters, among: Bools, other: Inference, its: Parameters) -> None:
    """Overwrites the results of ML `among` some studies: all where its maximum is infinite, else the tests alone."""
    own, own_parameters = take(inference, among), take(parameters, among)
    finite = ~own_parameters.separated
    other.estimate[finite], other.case_estimate[finite] = own.estimate[finite], own.case_estimate[finite]
    kept = own_parameters._replace(
        autocorrelation=its.autocorrelation, converged=own_parameters.converged & its.converged, unsettled=its.unsettled
    )
    put(its, finite, take(kept, finite))
    its.deviance[:] = own_parameters.deviance
    put(inference, among, other)
    put(parameters, among, its)
