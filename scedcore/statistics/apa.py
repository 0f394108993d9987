"""Numbers as APA style gives them."""

from scedcore.model.result import Row
from scedcore.model.text import power_of_ten


def without_noise(value: float) -> float:
    """So that a value such as 12.475 is rounded one way, whichever method's arithmetic gave it."""
    return float(f"{value:.12g}") + 0.0


def apa_number(value: float) -> str:
    """Two decimals, or two significant digits where those would hide the value."""
    value = without_noise(value)
    if 0 < abs(value) < 1e-4:
        return power_of_ten(value, 2)
    return (f"{value:.2g}" if 0 < abs(value) < 0.01 else f"{value:.2f}").replace("-", "−")


def apa_probability(value: float) -> str:
    """Three decimals without the leading zero, as in ".032", "< .001" and "> .999"."""
    return "< .001" if value < 0.001 else "> .999" if value > 0.999 else f"{value:.3f}".removeprefix("0")


def apa_p(p: float) -> str:
    """As in "p = .032" and "p < .001"."""
    return f"p = {apa_probability(p)}" if 0.001 <= p <= 0.999 else f"p {apa_probability(p)}"


def apa_level(alpha: float) -> str:
    """An interval's level, as in "95%"."""
    return f"{100 * (1 - alpha):g}%"


def apa_row(row: Row, alpha: float, interval: str = "CI", spread: str = "SE") -> str:
    """What the row holds, as in "3.26 (SE = 0.86), 95% CI [0.53, 5.98], t(3.01) = 3.80, p = .032".

    `interval` and `spread` name the row's interval and its `se`, as "HDI" and "SD" do for a posterior.
    """
    if row.estimate is None:
        return row.status
    parts = [apa_number(row.estimate) + ("" if row.se is None else f" ({spread} = {apa_number(row.se)})")]
    if row.lower is not None or row.upper is not None:
        lower = "−∞" if row.lower is None else apa_number(row.lower)
        upper = "∞" if row.upper is None else apa_number(row.upper)
        parts.append(f"{apa_level(alpha)} {interval} [{lower}, {upper}]")
    if row.statistic is not None and row.df is not None:
        parts.append(f"t({round(row.df, 2):g}) = {apa_number(round(row.statistic, 2))}")
    if row.p_value is not None:
        parts.append(apa_p(row.p_value))
    return ", ".join(parts)
