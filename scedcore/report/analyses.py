"""An analysis as the report sees it: one entry of the spec on one outcome, with all of its contrasts and groups."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import attrs

from scedcore.contracts.abilities import HasAbout
from scedcore.contracts.claims import About
from scedcore.contracts.findings import Findings
from scedcore.contracts.protocols import Test
from scedcore.engine.record import StudyRecord
from scedcore.model.result import Row
from scedcore.options.plain import name_of
from scedcore.reading.records import ONLY_CASE
from scedcore.spec import model
from scedcore.statistics.apa import apa_level

#: With more groups than this, a table gives only the main result of each.
_MOST_GROUPS_IN_FULL = 10


def about(method: Test) -> About:
    described = method.about if isinstance(method, HasAbout) else None
    return described if isinstance(described, About) else About(title=capitalized(name_of(method).replace("_", " ")))


def capitalized(text: str) -> str:
    """Leaves a first word such as iPad alone."""
    return text[0].upper() + text[1:] if text.partition(" ")[0].islower() else text


@attrs.frozen(eq=False)
class Part:
    """The rows of one contrast, or those of all conditions at once."""

    #: As in "Treatment compared with Baseline", or "All conditions".
    comparison: str
    #: One for each group, or just one.
    findings: Sequence[Findings]
    #: Where the analysis ran for each group, a group's row across its cases has the group as its `case`.
    rows: Sequence[Row]
    adjusted_p: Sequence[float | None]

    def of_term(self, term: str) -> list[Row]:
        return [row for row in self.rows if row.term == term]


@attrs.frozen(eq=False)
class ReportedAnalysis:
    results: StudyRecord
    findings: Sequence[Findings]
    #: For each of the findings' rows.
    adjusted_p: Sequence[Sequence[float | None]]

    @property
    def name(self) -> str:
        return self.findings[0].name

    @property
    def method(self) -> Test:
        return self.findings[0].method

    @property
    def outcome(self) -> str:
        return self.findings[0].data.name

    @property
    def alpha(self) -> float:
        return self.findings[0].alpha

    @cached_property
    def about(self) -> About:
        return about(self.method)

    @property
    def title(self) -> str:
        """The method's title, with the analysis's own name where it adds something."""
        title = self.about.title
        is_its_own = self.name.casefold() not in (title.casefold(), name_of(self.method).casefold())
        return f"{title}, “{self.name}”" if is_its_own else title

    @property
    def heading(self) -> str:
        return with_outcome(self.title, self.outcome, self.results)

    @property
    def short_title(self) -> str:
        """The abbreviation that ends its title, as in "NAP", if no other analysis has the same."""
        if sum(type(one.method) is type(self.method) for one in self.results.loaded.analyses) > 1:
            return self.title
        stem, _, last = self.about.title.rpartition(" (")
        return self.about.title if not stem else last.rstrip(")") if last[0].isupper() else stem

    @property
    def asked(self) -> model.Analysis:
        """As the spec has it."""
        return next(one for one in self.results.loaded.analyses if one.name == self.name)

    @cached_property
    def is_by_group(self) -> bool:
        """Whether its results are those of groups, and not of single cases."""
        across = (row.case is None and row.state == "ok" for found in self.findings for row in found.rows)
        return self.findings[0].group is not None and any(across)

    @property
    def units(self) -> tuple[str, str]:
        """What each result belongs to, as a column's heading and as a plural."""
        if not self.is_by_group:
            return "Case", "cases"
        column = self.asked.for_each or "group"
        return capitalized(column), "studies" if column.casefold() == "study" else "groups"

    @cached_property
    def variant(self) -> str | None:
        """Which definition of an effect size it is."""
        variants = dict.fromkeys(found.details.get("variant") for found in self.findings)
        return "; or ".join(one for one in variants if isinstance(one, str)) or None

    @cached_property
    def is_effect_size(self) -> bool:
        """An index for each case, such as NAP, which stands beside the means in a paper's table."""
        is_index = self.variant is not None and self.method.claims.effect == "case" and self.main_term == "effect"
        return is_index and all(row.df is None for found in self.findings for row in found.rows)

    @property
    def only_describes(self) -> bool:
        """Whether its results are features of each phase, such as mean:A1, with no one result among them."""
        return ":" in (self.main_term or "")

    @cached_property
    def is_a_verdict(self) -> bool:
        """Whether its result is told by each row's first remark more than by its number, as a rating is."""
        rows = [
            row for found in self.findings for row in found.rows if row.term == self.main_term and row.state == "ok"
        ]
        return self.method.claims.effect is None and bool(rows) and all(row.remarks and row.se is None for row in rows)

    @cached_property
    def is_bayesian(self) -> bool:
        return any(row.probability is not None for found in self.findings for row in found.rows)

    @property
    def interval(self) -> str:
        """As in "95% CI". That of a method which does not describe itself need not be a confidence interval."""
        kind = "CrI" if self.is_bayesian else "CI" if isinstance(self.method, HasAbout) else "interval"
        return f"{apa_level(self.alpha)} {kind}"

    @cached_property
    def terms(self) -> list[str]:
        """The most important first. Those that the method does not name come last, but for `effect`."""
        ranks = {"effect": -1} | {term: rank for rank, term in enumerate(self.about.terms)}
        terms = dict.fromkeys(row.term for found in self.findings if not found.refusal for row in found.rows)
        return sorted(terms, key=lambda term: ranks.get(term, ranks.get(_pattern(term), len(ranks))))

    @cached_property
    def main_term(self) -> str | None:
        """`effect`, or for a method without one its first term that has an estimate. None if there is no estimate."""
        estimated = {row.term for found in self.findings for row in found.rows if row.estimate is not None}
        if "effect" in self.terms:
            return "effect" if "effect" in estimated else None
        return next((term for term in self.terms if term in estimated), None)

    def words(self, term: str) -> str:
        """A term as the method names it, or else as near to words as its name allows."""
        named: Mapping[str, str] = self.about.terms
        feature, _, part = term.partition(":")
        if term in named:
            return named[term]
        if part and _pattern(term) in named:
            return named[_pattern(term)].replace("{}", self.part_words(part))
        if feature == "effect" and self.variant and self.is_effect_size:
            feature = self.short_title
        words = named.get(feature) or capitalized(feature.replace("_", " "))
        return f"{words}, {self.part_words(part)}" if part else words

    def part_words(self, part: str) -> str:
        """What follows a term's colon, such as A1, in the words that the method's details give under "parts"."""
        return self._parts_named.get(part, part)

    @cached_property
    def _parts_named(self) -> dict[str, str]:
        given = (found.details.get("parts") for found in self.findings)
        return {part: str(words) for own in given if isinstance(own, Mapping) for part, words in own.items()}

    def case_name(self, case: str) -> str:
        """The user's label for it. Nothing for the only case, if the data give it no name."""
        name = self.results.loaded.spec.graph.shown(case)
        return "" if name == ONLY_CASE and self.findings[0].data.layout.cases == (case,) else name

    @cached_property
    def parts(self) -> list[Part]:
        by_contrast: dict[str | None, list[tuple[Findings, Sequence[float | None]]]] = {}
        for found, adjusted in zip(self.findings, self.adjusted_p, strict=True):
            by_contrast.setdefault(found.contrast, []).append((found, adjusted))
        return [self._part(own) for own in by_contrast.values()]

    @cached_property
    def carried_out(self) -> list[Part]:
        """The parts that were not refused."""
        return [part for part in self.parts if not all(found.refusal for found in part.findings)]

    def _part(self, own: Sequence[tuple[Findings, Sequence[float | None]]]) -> Part:
        first = own[0][0]
        kept = [(found, *entry) for found, adjusted in own for entry in zip(found.rows, adjusted, strict=True)]
        if self.is_by_group:
            kept = [(found, row, p) for found, row, p in kept if row.case is None]
            if len(own) > _MOST_GROUPS_IN_FULL:
                kept = [
                    (found, row, p) for found, row, p in kept if row.term == self.main_term or not found.has_estimates
                ]
        rows = [row if found.group is None else self._of_group(row, found) for found, row, _ in kept]
        shown = self.results.loaded.spec.graph.shown
        sides = (" + ".join(map(shown, side.split(" + "))) for side in reversed(first.data.labels))
        comparison = " compared with ".join(sides) if first.contrast else "All conditions"
        return Part(comparison, [found for found, _ in own], rows, [p for *_, p in kept])

    def _of_group(self, row: Row, found: Findings) -> Row:
        if row.case is not None:
            return row
        stands_for_all = row.state in ("refused", "failed") and len(found.rows) == 1
        return attrs.evolve(row, case=found.group, term=(self.main_term or row.term) if stands_for_all else row.term)


def _pattern(term: str) -> str:
    return f"{term.partition(':')[0]}:{{}}" if ":" in term else term


def with_outcome(title: str, outcome: str, results: StudyRecord) -> str:
    if len(results.study.datasets) == 1:
        return title
    return f"{title}: {results.loaded.spec.graph.outcome_title(outcome)}"


def analyses_of(results: StudyRecord) -> list[ReportedAnalysis]:
    """Outcome by outcome, in the order of the spec."""
    places: dict[tuple[str, str], list[int]] = {}
    for place, found in enumerate(results.findings):
        places.setdefault((found.data.name, found.name), []).append(place)
    return [analysis_of(results, own) for own in places.values()]


def analysis_of(results: StudyRecord, places: Sequence[int]) -> ReportedAnalysis:
    """Of the findings at these places."""
    findings = [results.findings[place] for place in places]
    if not results.loaded.spec.correction:
        return ReportedAnalysis(results, findings, [[None] * len(found.rows) for found in findings])
    return ReportedAnalysis(
        results, findings, [[row["p_adjusted"] for row in results.rows_by_findings[k]] for k in places]
    )
