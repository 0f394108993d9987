"""The `glmm` method."""

from typing import Self

import attrs
import numpy as np

from sced_glmm import wording
from sced_glmm.design import DesignMatrix
from sced_glmm.scores import Scores
from sced_glmm.specification import Family, Specification, usual_family
from sced_glmm.terms import analyse
from scedcore import About, Claims, Context, Dataset, Findings, Floats, Result, in_pieces

#: Enough studies at once to spread the cost of a call, and few enough to stay in the processor's cache.
_CELLS_AT_ONCE = 2**16


@attrs.frozen(kw_only=True)
class Glmm(Specification):
    """A mixed model for counts or percentages: the average effect as a ratio, and how it varies between cases."""

    @property
    def claims(self) -> Claims:
        return wording.claims(self.with_implied_choices())

    @property
    def about(self) -> About:
        return wording.about(self.with_implied_choices())

    @np.errstate(all="ignore")
    def settled(self, data: Dataset) -> Self:
        design = self._design(data)
        trend, autocorrelation = (bool(choice[0]) for choice in design.choices[:2])
        return attrs.evolve(self, family=self._family(design.read), trend=trend, autocorrelation=autocorrelation)

    @np.errstate(all="ignore")
    def run(self, data: Dataset, context: Context) -> Result:
        if not context.explain or len(data.outcome) > 1:
            # The Laplace approximation works on the random terms' columns alone, so it takes more studies at once.
            width = (1 + len(self.moderators) + len(self.covariates)) * (1 if self.estimation == "ml" else 4)
            most = _CELLS_AT_ONCE // (data.layout.session.size * width)
            return Result(in_pieces(lambda piece: analyse(self._design(piece), context)[0], data, most))
        design = self._design(data)
        terms, fit = analyse(design, context)
        centred = (fit.parameters.case_coefficients[0] / design.units[0])[:, np.argsort(design.order)]
        details = {
            "family": self._family(design.read),
            "coefficients": dict(zip(design.regressors.names, design.regressors.uncentre @ centred.T, strict=True)),
        }
        return Result(terms, wording.notes(design, fit), details)

    def sentence(self, findings: Findings) -> str:
        return wording.sentence(self, findings)

    @np.errstate(all="ignore")
    def fitted(self, findings: Findings) -> Floats:
        """(J, T) each case's own curve."""
        design = self._design(findings.data)
        return design.read.on_users_scale(design.regressors.predict(findings.data, findings.details["coefficients"]))

    def _design(self, data: Dataset) -> DesignMatrix:
        return DesignMatrix(self.with_implied_choices(), self.read(data, self.family, round_successes=True))

    def _family(self, read: Scores) -> Family:
        return self.family or usual_family(read.link)
