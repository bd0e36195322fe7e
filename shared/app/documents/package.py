"""Put into an Office file's text what the converter would lose with the formatting."""

import io
import re
import zipfile
from typing import Any

from lxml import etree

from .text import Unreadable

MAX_UNPACKED_MEGABYTES = 200
MAX_ELEMENTS = 1_000_000  # The converter needs about a gigabyte for them.
OLD_CONTAINER = b"\xd0\xcf\x11\xe0"
WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
NEW_SLIDE = "\u241e\u241e"  # The converter itself doesn't say where a slide starts.
MARKER = f"""<p:sp xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main">
<p:txBody><a:p><a:r><a:t>{NEW_SLIDE}</a:t></a:r></a:p></p:txBody></p:sp>"""
# The Symbol font's characters from code 0x20, and from 0xA0.
SYMBOL_LOW = " !∀#∃%&∋()*+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}~"  # noqa: E501, RUF001
SYMBOL_HIGH = "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑"  # noqa: RUF001
FONTS: dict[str, dict[int, str]] = {
    "Symbol": dict(enumerate(SYMBOL_LOW, 0x20)) | dict(enumerate(SYMBOL_HIGH, 0xA0)),
    "Wingdings": dict(zip(b"\x6f\xa8\xfb\xfc\xfd\xfe", "☐☐✗✓☒☑", strict=True)),
}
OFF = ("0", "false", "off")


def prepared(data: bytes) -> bytes:
    """The package with its runs spelled out, and uncompressed, so that it can be searched."""
    if data.startswith(OLD_CONTAINER):
        raise Unreadable("it is encrypted, or in the format from before 2007")
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MEGABYTES * 10**6:
        raise Unreadable(f"it unpacks to more than {MAX_UNPACKED_MEGABYTES} MB")
    # With a size, the read stays small where that size was understated.
    parts = {part.filename: archive.open(part).read(part.file_size) for part in archive.infolist()}
    for name, part in parts.items():
        if name.endswith(".xml") and part.count(b"</") + part.count(b"/>") > MAX_ELEMENTS:
            advice = "Split the file, or save a sheet as CSV"
            raise Unreadable(f"{name} has more than {MAX_ELEMENTS:,} XML elements. {advice}")
    listed = etree.fromstring(parts.get("word/styles.xml", b"<none/>"))
    styles = {style.get(f"{WORD}styleId"): _looks(style) for style in listed.iter("{*}style")}
    with zipfile.ZipFile(package := io.BytesIO(), "w") as copy:
        for name, part in parts.items():
            if name.startswith("ppt/slides/"):
                part = re.sub(rb"<p:spTree[^>]*>", lambda tag: tag[0] + MARKER.encode(), part)
            has_runs = name.endswith(".xml") and re.search(rb"<(\w+:)?r[ >]", part)
            copy.writestr(name, _spelled_out(etree.fromstring(part), styles) if has_runs else part)
    return package.getvalue()


def _spelled_out(root: Any, styles: dict[str, dict[str, str]]) -> Any:
    # Stars and links would split words, and a reading aid or a picture's file name is no text.
    etree.strip_elements(root, f"{WORD}b", f"{WORD}i", f"{WORD}rt")
    etree.strip_tags(root, f"{WORD}hyperlink", f"{WORD}bookmarkStart")
    etree.strip_attributes(root, "b", "i", "descr")
    for deleted_row in root.findall(f".//{WORD}trPr/{WORD}del/../.."):
        deleted_row.getparent().remove(deleted_row)
    for field in root.findall(f".//{WORD}ffData/{WORD}checkBox/../.."):
        states = [state.get(f"{WORD}val") for state in field.iter("{*}default", "{*}checked")]
        field.addprevious(box := etree.Element(f"{WORD}t"))
        box.text = "☑" if states and states[-1] not in OFF else "☐"
    for run in root.findall(".//{*}r"):
        looks = _looks(run)
        looks = styles.get(looks.get("rStyle", ""), {}) | looks
        for part in run.iterchildren("{*}t", f"{WORD}sym", f"{WORD}noBreakHyphen", f"{WORD}ruby"):
            part.text, part.tag = _as_printed(part, looks), run.tag.removesuffix("r") + "t"
            del part[:]
    return etree.tostring(root)


def _looks(owner: Any) -> dict[str, str]:
    """A run's formatting. Word and Excel keep it in elements, and PowerPoint in attributes."""
    looks = {name: value for own in owner.iterfind("{*}rPr") for name, value in own.items()}
    for look in owner.iterfind("{*}rPr/*"):
        values = (look.get(name) for name in (f"{WORD}ascii", f"{WORD}val", "val", "typeface"))
        looks[etree.QName(look).localname] = next(filter(None, values), "on")
    return looks


def _as_printed(part: Any, looks: dict[str, str]) -> str:
    if looks.get("vanish", "0") not in OFF:
        return ""
    text = "-" if part.tag.endswith("Hyphen") else "".join(part.itertext())
    text = chr(int(code, 16)) if (code := part.get(f"{WORD}char")) else text
    font = FONTS.get(part.get(f"{WORD}font") or looks.get("rFonts") or looks.get("latin", ""))
    if font or max(text, default="") >= "\uf000":  # Symbols are also stored from there on.
        signs = font or FONTS.get(looks.get("sym", ""), {})
        text = text.translate({0xF000 + at: sign for at, sign in signs.items()} | (font or {}))
    if looks.get("position", "0") > "0" and text.isdigit():  # a mark that was raised by hand
        return f"<sup>{text}</sup>"
    if shift := looks.get("baseline", "0").strip("0%"):
        return f"<sub>{text}</sub>" if shift.startswith("-") else f"<sup>{text}</sup>"
    if (script := looks.get("vertAlign", "")[:3]) in ("sup", "sub"):
        text = f"<{script}>{text}</{script}>"
    is_struck = "spreadsheetml" in part.tag and looks.get("strike", "0") not in OFF
    return f"~~{text}~~" if is_struck else text
