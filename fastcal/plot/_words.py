"""Numbers as a reader would write them."""


def amount(money: float) -> str:
    """Money with thousands separated, and with decimals only where it is small."""
    return f"{money:,.0f}" if abs(money) >= 100 else f"{round(money, 12) + 0.0:.3g}"
