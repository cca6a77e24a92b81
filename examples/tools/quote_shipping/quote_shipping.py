"""Parcel prices from the company's rate card."""

from typing import Literal

from shipping.rates import rate_for
from shipping.weights import billable_kg


def quote_shipping(
    weight_kg: float,
    zone: Literal["domestic", "europe", "world"] = "domestic",
    *,
    size_cm: tuple[float, float, float] | None = None,
) -> dict[str, str]:
    """Quote the price and the delivery time of one parcel.

    Args:
        weight_kg: What the parcel weighs.
        zone: Where it goes.
        size_cm: Length, width and height. A light, bulky parcel is charged by its volume.

    Returns:
        The weight that is charged, the price in euros, and the working days to delivery.
    """
    rate = rate_for(zone)
    weight = billable_kg(weight_kg, size_cm)
    return {"billable_kg": f"{weight:.1f}", "price_eur": f"{rate.base + rate.per_kg * weight:.2f}", "days": rate.days}
