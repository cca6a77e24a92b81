import csv
from decimal import Decimal
from importlib.resources import files
from typing import NamedTuple


class Rate(NamedTuple):
    base: Decimal
    per_kg: Decimal
    days: str


def rate_for(zone: str) -> Rate:
    # The working folder holds the request's files, so the rate card is found through its package.
    lines = files("shipping").joinpath("rates.csv").read_text(encoding="utf-8-sig").splitlines()
    rows = {row["zone"]: row for row in csv.DictReader(lines)}
    if zone not in rows:
        raise ValueError(f"There is no zone {zone!r}. The zones are {', '.join(rows)}.")
    row = rows[zone]
    return Rate(Decimal(row["base_eur"]), Decimal(row["per_kg_eur"]), row["days"])
