"""Uses each preloaded library once, so that its lazy imports, fonts and caches are in the template too.

A rehearsal must leave nothing behind that a script could notice.
"""

import io
import json
import os
import sys
from collections.abc import Callable
from typing import Any

from . import GUEST_FOLDER
from .tasks.call import call


def _pandas(pandas: Any) -> None:
    frame = pandas.read_csv(io.StringIO("name,day,amount\na,2020-01-01,1.5\nb,2020-01-02,2\na,2020-01-03,3"))
    frame.groupby("name")["amount"].agg(["sum", "mean"]).sort_values("sum").to_string()
    repr(frame.describe())
    repr(frame["amount"])
    frame.merge(frame, on="name").to_csv()


def _pyplot(_: Any) -> None:
    # A bare Figure leaves pyplot's backend unchosen and its list of figures empty.
    figure = sys.modules["matplotlib.figure"].Figure()
    axes = figure.subplots()
    axes.plot([0, 1], label="line")
    axes.bar([0], [1])
    axes.set_title("title")
    axes.legend()
    figure.savefig(io.BytesIO(), format="png")


def _pptx(pptx: Any) -> None:
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = "title"
    slide.placeholders[1].left = pptx.util.Inches(1)
    colour = sys.modules["pptx.dml.color"].RGBColor(0, 0, 0)
    for filled in (slide.background, slide.shapes.add_shape(1, 0, 0, 1, 1)):
        filled.fill.solid()
        filled.fill.fore_color.rgb = colour
    font = slide.shapes.add_textbox(0, 0, 1, 1).text_frame.add_paragraph().add_run().font
    font.name, font.size, font.bold, font.color.rgb = "Arial", pptx.util.Pt(9), True, colour
    deck.save(io.BytesIO())


def _docx(docx: Any) -> None:
    document = docx.Document()
    document.add_paragraph("text")
    document.save(io.BytesIO())


def _pydantic(_: Any) -> None:
    call(f"{GUEST_FOLDER}/rehearsal_tool.py", b'{"name": "a", "size": 2}')
    del sys.modules["tool"]


_REHEARSALS: dict[str, Callable[[Any], None]] = {
    "pandas": _pandas,
    "matplotlib.pyplot": _pyplot,
    "pptx": _pptx,
    "docx": _docx,
    "pydantic": _pydantic,
}


def rehearse() -> None:
    json.dumps(json.loads('{"name": "a", "flag": true, "sizes": [1, 2.5, null]}'))
    os.path.dirname(os.path.abspath("a.py"))
    exec("class Shape:\n    side: int = 2\n    def area(self): return f'{self.side ** 2}'\nShape().area()", {})
    for name, rehearsal in _REHEARSALS.items():
        if module := sys.modules.get(name):
            rehearsal(module)
