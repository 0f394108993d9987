"""A batch of studies as the engines of the mixed model take it."""

from typing import NamedTuple

import attrs
import numpy as np

from sced_glmm.hierarchy import Nesting
from sced_glmm.links import LOG, Link
from scedcore import Bools, Floats, Ints


class Studies(NamedTuple):
    """Each case's measured sessions come first, in order of time. The q random terms are the first of the p columns."""

    #: (R, J, T) events over exposure, or successes over trials, and that exposure or those trials. Blanks have size 0.
    scores: Floats
    size: Floats
    #: (R, J, p, T), with zeros for blanks and for terms that are not included.
    columns: Floats
    #: (R, p) 1 for the terms that a study's model includes, and (R, q) for those that vary in it; else 0.
    included: Floats
    varying: Floats
    #: (R, J, T) the usual steps since the measurement before; infinite where errors are taken as unrelated to it.
    lags: Floats
    #: (R, J, T) sessions that would have an infinite linear predictor: see `ends`.
    separated: Bools
    #: (R, J, T) a first guess at the linear predictor.
    start: Floats


@attrs.frozen(eq=False)
class ModelStructure:
    link: Link
    overdispersed: bool
    unstructured: bool
    #: The number of random terms.
    q: int
    nesting: Nesting
    #: The axes within which separated sessions share their half event: a whole study, or each case.
    sharing: tuple[int, ...] = (1, 2)

    @property
    def entries(self) -> tuple[Ints, Ints]:
        """The rows and columns of the free entries of G, on and below the diagonal."""
        return np.tril_indices(self.q) if self.unstructured else (np.arange(self.q), np.arange(self.q))

    def excess(self, size: Floats, mean: Floats) -> Floats:
        """A session's variance is 1 + α · excess times the Poisson or the binomial one, for an overdispersion α."""
        return size * mean if self.link is LOG else np.maximum(size - 1, 0)
