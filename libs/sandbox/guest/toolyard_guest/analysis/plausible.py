"""Values that suit a parameter's or a field's name."""

import re

_TEXTS = {
    "email": "ada@example.com",
    "url|link|endpoint": "https://example.com/report?id=7",
    "end|until|deadline|due": "2025-03-31",
    "date|day|start|since|birthday": "2025-03-03",
    "time|timestamp|datetime|at": "2025-03-03T09:30:00",
    "timezone|tz|zone": "Europe/Paris",
    "currency": "EUR",
    "country": "DE",
    "color|colour": "#1F4E79",
    "phone": "+1 202 555 0143",
    "pattern|regex": "revenue",
    "title|subject|heading|subtitle": "Quarterly review",
    "name|customer|author|recipient|company": "Example Ltd",
    "id|sku|code|number": "A-1001",
    "column|field|key|by": "amount",
    "text|content|body|message|description|markdown|note|notes|summary": "Revenue grew in the north. Costs fell.",
}
_NUMBERS: dict[str, float] = {
    "rate|ratio|fraction|probability|alpha|threshold|discount": 0.05,
    "percent|pct|percentage": 10,
    "year": 2025,
    "lat|latitude|lon|lng|longitude": 48.5,
    "width|height|size|dpi": 200,
    "price|amount|total|subtotal|principal|cost|salary|balance|revenue|value|weight|score|distance": 120.5,
    "n|count|num|qty|quantity|limit|top|k|days|months|years|age|index|depth|window|digits|x|y|a|b": 3,
}
_PLURAL = re.compile(r"(?<!s)s$|_list$")


def _words(name: str) -> list[str]:
    """The last word says most: `start_date` is a date, and `date_count` a count."""
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())[::-1]


def _lookup[Value](table: dict[str, Value], words: list[str]) -> Value | None:
    return next((value for word in words for keys, value in table.items() if word in keys.split("|")), None)


def text_for(name: str) -> str:
    words = _words(name)
    return _lookup(_TEXTS, ["end"] if "end" in words else words) or "example"


def number_for(name: str) -> float:
    return _lookup(_NUMBERS, _words(name)) or 3


def singular(name: str) -> str:
    return _PLURAL.sub("", name)


def value_for(name: str) -> object:
    """For a value about which only its name is known."""
    words = _words(name)
    if words[-1:] in (["is"], ["has"], ["include"], ["use"]):
        return True
    for word in words:
        if (value := _lookup(_NUMBERS, [word]) or _lookup(_TEXTS, [word])) is not None:
            return text_for(name) if isinstance(value, str) else value
    return [value_for(singular(name))] if singular(name) != name else "example"
