"""Office files and PDF, each through its own library. A reader yields lines of text and the bytes of images."""

from __future__ import annotations

import colorsys
import datetime
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

Parts = Iterator[str | bytes]

# In the order of a cell's theme index, which is not that of the theme's own file.
THEME = ("lt1", "dk1", "lt2", "dk2", *(f"accent{n}" for n in range(1, 7)), "hlink", "folHlink")


def workbook(data: bytes) -> Parts:
    """Each cell under its address, with its fill. A formula is shown where no program has stored its value."""
    import openpyxl

    values, formulas = (openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=on) for on in (True, False))
    theme = _theme(values.loaded_theme)
    for sheet, twin in zip(values.worksheets, formulas.worksheets, strict=True):
        yield f"## Sheet {sheet.title}" + ("" if sheet.sheet_state == "visible" else " (hidden)")
        for each in (sheet, twin):
            each.reset_dimensions()  # the size that a file states may be wrong
        for row, written in zip(sheet.iter_rows(), twin.iter_rows(), strict=True):
            cells = (_cell(cell, formula.value, theme) for cell, formula in zip(row, written, strict=True))
            if line := " | ".join(filter(None, cells)):
                yield line


def _cell(cell: Any, formula: Any, theme: Sequence[str]) -> str:
    value = getattr(formula, "text", formula) if cell.value is None else cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    elif isinstance(value, float):
        value = f"{value:.15g}"  # the digits that Excel keeps
    words = [] if value is None else [str(value).replace("\n", "\\n")]
    if getattr(cell.fill, "patternType", None) and (colour := _colour(cell.fill.fgColor, theme)):
        words.append(f"[fill #{colour}]")
    return f"{cell.coordinate}: {' '.join(words)}" if words else ""


def _theme(xml: bytes | None) -> list[str]:
    from openpyxl.xml.functions import fromstring

    scheme = fromstring(xml).find(".//{*}clrScheme") if xml else None
    colours = [] if scheme is None else [scheme.find(f"{{*}}{name}")[0] for name in THEME]
    return [colour.get("lastClr") or colour.get("val") for colour in colours]


def _colour(colour: Any, theme: Sequence[str]) -> str | None:
    from openpyxl.styles.colors import COLOR_INDEX

    palette = {"theme": theme, "indexed": COLOR_INDEX}.get(colour.type, ())
    if colour.type != "rgb" and colour.value >= len(palette):
        return None
    rgb = bytes.fromhex((colour.value if colour.type == "rgb" else palette[colour.value])[-6:])
    hue, light, saturation = colorsys.rgb_to_hls(*(part / 255 for part in rgb))
    light += colour.tint * (light if colour.tint < 0 else 1 - light)
    return bytes(round(part * 255) for part in colorsys.hls_to_rgb(hue, light, saturation)).hex().upper()


def word(data: bytes) -> Parts:
    import docx

    document = docx.Document(io.BytesIO(data))
    yield from _blocks(document)
    for section in document.sections:
        for name, margin in {"Header": section.header, "Footer": section.footer}.items():
            if not margin.is_linked_to_previous and (text := _flat(margin)):
                yield f"{name}: {text}"
    yield from (link.target_part.blob for link in document.part.rels.values() if _is_picture(link))


def _is_picture(link: Any) -> bool:
    return link.reltype.endswith("/image") and not link.is_external


def _blocks(container: Any) -> Iterator[str]:
    for block in container.iter_inner_content():
        if hasattr(block, "rows"):
            yield from _table(map(_flat, row.cells) for row in block.rows)
        elif block.text.strip():
            style = getattr(block.style, "name", None) or ""
            yield ("## " if style.startswith("Heading") else "- " if style.startswith("List") else "") + block.text


def _flat(container: Any) -> str:
    return " ".join(_blocks(container))


def _table(rows: Iterable[Iterable[str]]) -> Iterator[str]:
    return ("| " + " | ".join(" ".join(cell.split()) for cell in row) + " |" for row in rows)


def slides(data: bytes) -> Parts:
    import pptx

    for number, slide in enumerate(pptx.Presentation(io.BytesIO(data)).slides, 1):
        yield f"## Slide {number}"
        yield from _shapes(slide.shapes)
        yield from (link.target_part.blob for link in slide.part.rels.values() if _is_picture(link))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text.strip():
            yield f"Notes: {notes.text}"


def _shapes(shapes: Any) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif shape.has_text_frame and shape.text_frame.text.strip():
            yield shape.text_frame.text.replace("\v", "\n")
        elif getattr(shape, "has_table", False):
            yield from _table((cell.text for cell in row.cells) for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            for plot in shape.chart.plots:
                series = ([each.name, *map(str, each.values)] for each in plot.series)
                yield from _table([["Chart", *plot.categories], *series])


def pdf(data: bytes) -> Parts:
    import pypdf

    for number, page in enumerate(pypdf.PdfReader(io.BytesIO(data)).pages, 1):
        yield f"## Page {number}"
        if text := page.extract_text().strip():
            yield text
        else:  # a scan
            yield "[This page has no text.]"
            yield from (image.data for image in page.images if image.data)
