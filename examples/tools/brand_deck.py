"""Slide decks in the company's colours. To use your own brand, change the constants."""

import re
from typing import NotRequired, TypedDict

from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.enum.shapes import MSO_SHAPE
from pptx.enum.text import PP_ALIGN
from pptx.shapes.autoshape import Shape
from pptx.util import Inches, Pt

PRIMARY = RGBColor.from_string("0B4F4A")
ACCENT = RGBColor.from_string("F2A541")
INK = RGBColor.from_string("22302F")
PAPER = RGBColor.from_string("FFFFFF")
FONT = "Arial"

COVER_LAYOUT, BULLET_LAYOUT = 0, 1


class Section(TypedDict):
    heading: str
    bullets: list[str]
    notes: NotRequired[str]


def brand_deck(title: str, sections: list[Section], subtitle: str = "") -> str:
    """Make a branded PowerPoint deck: a cover, then one slide for each section.

    Args:
        title: Shown on the cover. It also names the file.
        sections: For example [{"heading": "Sales", "bullets": ["Up 12%"], "notes": "For the speaker"}].
        subtitle: A second line on the cover.

    Returns:
        The name of the .pptx file.
    """
    deck = Presentation()
    deck.slide_width, deck.slide_height = Inches(13.333), Inches(7.5)

    # Text goes in the layouts' placeholders, so that the outline view and screen readers find it.
    cover = deck.slides.add_slide(deck.slide_layouts[COVER_LAYOUT])
    cover.background.fill.solid()
    cover.background.fill.fore_color.rgb = PRIMARY
    _write(cover.placeholders[0], [title], top=2.2, height=1.8, size=44, colour=PAPER)
    _write(cover.placeholders[1], [subtitle], top=4.1, height=1.0, size=22, colour=ACCENT)

    for section in sections:
        slide = deck.slides.add_slide(deck.slide_layouts[BULLET_LAYOUT])
        _write(slide.placeholders[0], [section["heading"]], top=0.5, height=1.1, size=32, colour=PRIMARY)
        _write(slide.placeholders[1], section["bullets"], top=1.8, height=5.0, size=20, colour=INK)
        stripe = slide.shapes.add_shape(MSO_SHAPE.RECTANGLE, 0, 0, Inches(0.3), deck.slide_height)
        stripe.fill.solid()
        stripe.fill.fore_color.rgb = ACCENT
        stripe.line.fill.background()
        if notes := section.get("notes"):
            slide.notes_slide.notes_text_frame.text = notes

    stem = re.sub(r"\W+", "-", title.lower())[:60].strip("-") or "deck"
    filename = f"{stem}.pptx"
    deck.save(filename)
    return filename


def _write(box: Shape, lines: list[str], *, top: float, height: float, size: int, colour: RGBColor) -> None:
    box.left, box.top, box.width, box.height = Inches(1), Inches(top), Inches(11.3), Inches(height)
    box.text_frame.text = "\n".join(lines)
    for paragraph in box.text_frame.paragraphs:
        paragraph.alignment = PP_ALIGN.LEFT
        for run in paragraph.runs:
            run.font.name, run.font.size = FONT, Pt(size)
            run.font.color.rgb = colour
