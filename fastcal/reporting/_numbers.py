"""Numbers and names as a report writes them."""

import math

_MOST_DECIMALS = 12


def shown(name: str) -> str:
    """A name that cannot move the cursor, break a line or reverse the text after it."""
    return name if name.isprintable() else repr(name)


def decimals_for(size: float, digits: int = 2) -> int:
    """How many decimals show so many digits of a number of this size."""
    if not 0 < size < math.inf:
        return 0
    return min(max(digits - 1 - math.floor(math.log10(size)), 0), _MOST_DECIMALS)


def fixed(value: float | None, decimals: int) -> str:
    return "-" if value is None else f"{round(value, decimals) + 0.0:,.{decimals}f}"


def span(low: float | None, high: float | None, decimals: int) -> str:
    return "-" if low is None else f"{fixed(low, decimals)} to {fixed(high, decimals)}"


def percents(*shares: float) -> list[str]:
    """Percentages with enough digits to differ from each other, from 0 and from 100."""
    gap = max(shares) - min(shares)

    def one(share: float) -> str:
        decimals = max(decimals_for(100 * size, 1) for size in (share, 1 - share, gap / 2))
        if min(share, 1 - share) < 1e-6 and gap > 1e-4:  # such digits would only distract
            return f"{'' if share in (0, 1) else 'almost '}{share:.0%}"
        decimals = max(decimals, decimals_for(100 * share))
        return f"{share:.{0 if share in (0, 1) else decimals}%}"

    return list(map(one, shares))


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def as_level(level: float) -> str:
    return f"{round(100 * level, 8):g}%"
