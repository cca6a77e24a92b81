import math
from decimal import Decimal

CUBIC_CM_PER_KG = 5000


def billable_kg(weight_kg: float, size_cm: tuple[float, float, float] | None) -> Decimal:
    """The greater of the real and the volumetric weight, rounded up to half a kilogram."""
    if min([weight_kg, *(size_cm or ())]) <= 0:
        raise ValueError("The weight and each side must be above 0.")
    volumetric = math.prod(size_cm) / CUBIC_CM_PER_KG if size_cm else 0
    return Decimal(math.ceil(max(weight_kg, volumetric) * 2)) / 2
