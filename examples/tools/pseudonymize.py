"""Stable stand-ins for identifiers, so that tables can be shared and still be joined."""

import hmac
import os


def pseudonymize(values: list[str], prefix: str = "person") -> list[str]:
    """Replace names or email addresses with codes. With the same key, a value always gets the same code.

    Args:
        values: The identifiers. Case and surrounding spaces are ignored, and a blank one stays blank.
        prefix: What each code starts with.

    Returns:
        One code for each value, in order.
    """
    key = os.environ.get("PSEUDONYM_KEY")
    if not key:
        raise RuntimeError("PSEUDONYM_KEY is not set. Store it as a secret and give it to this tool.")

    def code(value: str) -> str:
        digest = hmac.digest(key.encode(), value.strip().casefold().encode(), "sha256")
        return f"{prefix}-{digest.hex()[:16]}"

    return [code(value) if value.strip() else "" for value in values]
