"""Turns what a program shows into files and typed entries. The executor reads the entries after each block."""

import functools
import io
import itertools
import json
import math
import os
import re
import sys
from types import ModuleType
from typing import Any

_ENTRIES = "/tmp/.shown"
_WORKING_FOLDER = "/mnt/data"
_FONTS = os.path.join(os.path.dirname(__file__), "../fonts")
_MOST_ROWS, _MOST_COLUMNS = 1000, 100
_IMAGES = {"png": "image/png", "jpeg": "image/jpeg", "svg": "image/svg+xml"}
# The scripts of South and East Asia, which matplotlib's own font lacks.
_NEEDS_MORE_FONTS = re.compile("[\u0900-\u11ff\u2e80-\ud7ff\uf900-\ufaff\uff00-\uffef]")


def display(*values: object, **_options: object) -> None:
    for value in values:
        _show(value)


def _show(value: Any) -> None:
    pandas, figures = sys.modules.get("pandas"), sys.modules.get("matplotlib.figure")
    if pandas and isinstance(value, pandas.DataFrame | pandas.Series):
        _add(_table(pandas.DataFrame(value)))
        # For clients and models that read only the output.
        print(value)
    elif figures and isinstance(value, figures.Figure):
        _show_figure(value)
    elif not (_show_image(value) or _show_markup(value)):
        print(repr(value))


def _table(frame: Any) -> dict[str, object]:
    part = frame.iloc[:_MOST_ROWS, :_MOST_COLUMNS]
    return {
        "type": "table",
        "columns": [str(name) for name in part.columns],
        "index": [str(label) for label in part.index],
        "rows": [[_cell(value) for value in row] for row in part.itertuples(index=False, name=None)],
        "total_rows": frame.shape[0],
        "total_columns": frame.shape[1],
    }


def _cell(value: Any) -> object:
    """What JSON cannot hold exactly, such as a very large integer or infinity, becomes text."""
    if sys.modules["pandas"].isna(value) is True:
        return None
    if type(value).__module__ == "numpy" and value.ndim == 0 and value.dtype.kind in "biuf":
        value = value.item()
    is_exact = (isinstance(value, int) and abs(value) <= 2**53) or (isinstance(value, float) and math.isfinite(value))
    return value if is_exact else str(value)


def _representation(value: object, kind: str) -> Any:
    """By the protocol of notebooks, in which a method may add metadata."""
    shown = getattr(value, f"_repr_{kind}_")() if hasattr(type(value), f"_repr_{kind}_") else None
    return shown[0] if isinstance(shown, tuple) else shown


def _show_image(value: object) -> bool:
    for kind in _IMAGES:
        if content := _representation(value, kind):
            if isinstance(content, str):
                content = content.encode() if kind == "svg" else __import__("base64").b64decode(content)
            _save("image", kind, content)
            return True
    return False


def _show_markup(value: object) -> bool:
    for kind in ("html", "markdown", "latex"):
        if text := _representation(value, kind):
            _add({"type": kind, "text": text})
            return True
    return False


def _show_figure(figure: Any) -> None:
    content = io.BytesIO()
    figure.savefig(content, format="png")
    _save("figure", "png", content.getvalue())


def _save(stem: str, kind: str, content: bytes) -> None:
    for number in itertools.count(1):
        name = f"{stem}-{number}.{kind}"
        try:
            with open(f"{_WORKING_FOLDER}/{name}", "xb") as file:
                file.write(content)
        except FileExistsError:
            continue
        _add({"type": "image", "mime_type": _IMAGES[kind], "filename": name})
        return


def _add(entry: dict[str, object]) -> None:
    # One write, so that the entries of several processes do not mix.
    with open(_ENTRIES, "ab", buffering=0) as file:
        file.write(json.dumps(entry).encode() + b"\n")


def adapt(module: ModuleType) -> None:
    if module.__name__ == "matplotlib.backend_bases":
        _save_shown_figures(module)
    elif module.__name__ == "matplotlib.text":
        _fall_back_on_more_fonts(module)
    else:
        vars(module)["display"] = display


def _save_shown_figures(bases: Any) -> None:
    def show_all(*, block: bool | None = None) -> None:
        for manager in bases.Gcf.get_all_fig_managers():
            manager.show()
        # As if their windows had been closed.
        if block is not False:
            bases.Gcf.destroy_all()

    bases.FigureManagerBase.show = lambda manager: _show_figure(manager.canvas.figure)
    bases.FigureManagerBase.pyplot_show = bases._Backend.show = staticmethod(show_all)


def _fall_back_on_more_fonts(text: Any) -> None:
    """Opening the fonts takes a fifth as long as a chart, so it waits for a label that needs them."""
    manager = sys.modules["matplotlib.font_manager"].FontManager
    set_text, find_fonts = text.Text.set_text, getattr(manager, "_find_fonts_by_props", None)
    fallbacks: list[str] = []

    @functools.wraps(set_text)
    def set_text_and_fonts(self: object, s: object) -> None:
        if not fallbacks and _NEEDS_MORE_FONTS.search(str(s)):
            fallbacks.extend(f"{_FONTS}/{name}" for name in sorted(os.listdir(_FONTS)))
            # Such code often names a font of its author's own machine, which no longer matters.
            sys.modules["logging"].getLogger("matplotlib.font_manager").setLevel("ERROR")
        set_text(self, s)

    if find_fonts:
        text.Text.set_text = set_text_and_fonts
        manager._find_fonts_by_props = lambda *given, **named: [*find_fonts(*given, **named), *fallbacks]
