"""Each format is read as a person would see it, and what can't be read is named."""

import datetime
import subprocess
import sys
import zipfile

import docx
import openpyxl
import pptx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from patternbook.app.documents.readers import read_file
from patternbook.app.documents.text import Unreadable, decode
from patternbook.kit.ready.search import quoted_hit
from tests.command import ROOT
from tests.samples import write_pdf

NEEDS_OCR = "(a scan needs OCR first)"
HEADER = ["Depot", "Crates", "Sacks", "Barrels"]
TABLE = "| Depot | Crates | Sacks | Barrels | | --- | --- | --- | --- |"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def read(tmp_path):
    """`read(name)` gives the passages as the model gets them, and then any problem."""

    def read(name, text=None):
        if text is not None:
            (tmp_path / name).write_text(text, "utf-8")
        passages, problem = read_file(tmp_path / name, name, pytest.fail)
        return [*map(quoted_hit, passages), *filter(None, [problem])]

    return read


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("40<sup><a href='#n'>1</a></sup> H<sub>2</sub>O 10<sup>-3</sup>", "40¹ H₂O 10⁻³"),
        ("40<sup>a</sup>", "40^(a)"),
        ('40<a class="footnote-ref" href="#n">1</a>', "40¹"),
        ('40<span style="vertical-align: super">1</span>', "40¹"),
        ('20<span lang="en">24</span>', "2024"),
        ("<del>30</del><ins>45</ins>", "~~30~~45"),
        ('<span style="text-decoration: line-through">30</span>45', "~~30~~45"),
        ("<p hidden>old</p><ol start=4><li>new</ol>", "4. new"),
        ("<pre>a[i](x) \\. *b*</pre>", "``` a[i](x) \\. *b* ```"),
    ],
)
def test_html(read, page, text):
    assert read("a.html", page) == [f"[a.html] {text}"]


def test_html_tables_keep_their_columns(read):
    page = f"<table><tr><th>{'<th>'.join(HEADER)}<tr><td rowspan=2>Oslo<td colspan=2>none<td>73"
    page += "<tr><td> <td><td>74</table>"
    assert read("a.html", page) == [f"[a.html] {TABLE} | Oslo | none | | 73 | | | | | 74 |"]


def test_html_that_nests_too_deep_is_named(read):
    assert read("a.html", "<p>Top</p>" + "<div>" * 50_000 + "deep") == [
        "[a.html] Top",
        "its tags nest more than 1,024 deep",
    ]


def run(text, looks=""):
    return f'<w:r><w:rPr>{looks}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def symbol(code, font="Symbol"):
    return f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>'


def tracked(kind, content):
    return f'<w:{kind} w:id="1" w:author="A">{content}</w:{kind}>'


def write_word(*paragraphs, document=None):
    document = document or docx.Document()
    document.styles.add_style("Mark", WD_STYLE_TYPE.CHARACTER).font.superscript = True
    for content in paragraphs:
        document.element.body.insert(-1, parse_xml(f"<w:p {nsdecls('w', 'm')}>{content}</w:p>"))
    document.save("a.docx")


BOX = f"<w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"
WORD_TEXTS = {
    "40¹": run("40") + run("1", '<w:vertAlign w:val="superscript"/>'),
    "40²": run("40") + run("2", '<w:rStyle w:val="Mark"/>'),
    "40³": run("40") + run("3", '<w:position w:val="8"/>'),
    "~~30~~45": run("30", "<w:strike/>") + run("45"),
    "45": tracked("del", "<w:r><w:delText>30</w:delText></w:r>") + tracked("ins", run("45")),
    "Moved": tracked("moveFrom", run("Moved")) + tracked("moveTo", run("Moved")),
    "\u221220 µg": symbol("F02D") + run("20 ") + symbol("F06D") + run("g"),
    "µg ☑": run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g ") + symbol("F0FE", "Wingdings"),
    "10-20": "<w:r><w:t>10</w:t><w:noBreakHyphen/><w:t>20</w:t></w:r>",
    "otter": run("ot", '<w:vanish w:val="0"/>') + run("x", "<w:vanish/>") + run("ter", "<w:b/>"),
    "# [a] <b> &lt; C:\\c": run("# [a] &lt;b&gt; &amp;lt; C:\\c"),
    "東京": f"<w:r><w:ruby><w:rt>{run('と')}</w:rt>"
    f"<w:rubyBase>{run('東京')}</w:rubyBase></w:ruby></w:r>",
    "$\\frac{1}{2}$": "<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num>"
    "<m:den><m:r><m:t>2</m:t></m:r></m:den></m:f></m:oMath>",
    "☑": '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox><w:default w:val="0"/>'
    "<w:checked/></w:checkBox></w:ffData></w:fldChar></w:r>"
    '<w:r><w:fldChar w:fldCharType="end"/></w:r>',
    "Boxed": f"""<w:r xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"
        xmlns:wps="http://schemas.microsoft.com/office/word/2010/wordprocessingShape">
        <mc:AlternateContent><mc:Choice Requires="wps"><w:drawing><wps:txbx>{BOX}</wps:txbx>
        </w:drawing></mc:Choice><mc:Fallback><w:pict>{BOX}</w:pict></mc:Fallback>
        </mc:AlternateContent></w:r>""",
}


def test_word_runs(read):
    write_word(*WORD_TEXTS.values())
    assert read("a.docx") == [f"[a.docx] {' '.join(WORD_TEXTS)}"]


def test_word_keeps_the_numbers_of_clauses_and_its_footnotes(read):
    document = docx.Document()
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="4"/><w:numFmt w:val="decimal"/>'
        f'<w:lvlText w:val="{label}"/></w:lvl>'
        for at, label in enumerate(["Article %1", "%1.%2"])
    )
    numbering = document.part.numbering_part.element
    kind = f'<w:abstractNum {nsdecls("w")} w:abstractNumId="90">{levels}</w:abstractNum>'
    numbering.insert(0, parse_xml(kind))
    number = f'<w:numId w:val="{numbering.add_num(90).numId}"/>'
    notes = f'<w:footnotes {nsdecls("w")}><w:footnote w:id="2"><w:p>{run("Net")}</w:p></w:footnote>'
    part = Part(PackURI("/word/footnotes.xml"), "text/xml", f"{notes}</w:footnotes>".encode())
    document.part.relate_to(part, docx.opc.constants.RELATIONSHIP_TYPE.FOOTNOTES)
    write_word(
        f'<w:pPr><w:pStyle w:val="Heading1"/><w:numPr>{number}</w:numPr></w:pPr>{run("Rent")}',
        f'<w:pPr><w:numPr><w:ilvl w:val="1"/>{number}</w:numPr></w:pPr>{run("It is 40")}'
        '<w:r><w:footnoteReference w:id="2"/></w:r>',
        document=document,
    )
    (passage,) = read("a.docx")
    assert passage.startswith("[a.docx] Article 4 Rent: ")
    assert passage.endswith(" 4.4 It is 40[^1] [^1]: Net")


def test_a_long_word_table_keeps_its_columns_and_header(read):
    document = docx.Document()
    table = document.add_table(0, 4)
    for texts in [
        HEADER,
        *([f"Shed {n}", "1", "2", "3"] for n in range(60)),
        ["Oslo", "", "", "73"],
    ]:
        cells = table.add_row().cells
        for cell, text in zip(cells, texts, strict=True):
            cell.text = text
    cells[1].merge(cells[2]).text = "none"
    deleted = table.add_row()
    deleted.cells[0].text = "Gone"
    deleted._tr.insert(0, parse_xml(f"<w:trPr {nsdecls('w')}>{tracked('del', '')}</w:trPr>"))
    document.save("a.docx")
    passages = read("a.docx")
    assert len(passages) > 2 and all(TABLE in passage for passage in passages)
    assert passages[-1].endswith("| Oslo | none | | 73 |")


def test_an_equation_that_is_a_picture_is_named(read):
    equation = (
        '<o:OLEObject xmlns:o="urn:schemas-microsoft-com:office:office" ProgID="Equation.3"/>'
    )
    write_word(f"{run('Area')}<w:r><w:object>{equation}</w:object></w:r>")
    passage, problem = read("a.docx")
    assert passage.startswith("[a.docx] Area") and "equations" in problem


def test_slides_keep_their_numbers(read):
    deck = pptx.Presentation()
    first, _, third = (deck.slides.add_slide(deck.slide_layouts[at]) for at in (6, 6, 1))
    third.shapes.title.text = "Hours"
    line = third.placeholders[1].text_frame.paragraphs[0]
    line.add_run().text = "40"
    (mark := line.add_run()).text = "1"
    mark.font._element.set("baseline", "30000")
    third.notes_slide.notes_text_frame.text = "Say why."
    table = first.shapes.add_table(2, 4, 0, 0, 9, 9).table
    for cell, text in zip(table.iter_cells(), [*HEADER, "Oslo", "none", "", "73"], strict=True):
        cell.text = text
    table.cell(1, 1).merge(table.cell(1, 2))
    order = deck.element.sldIdLst
    order.insert(0, order[2])  # The order of the show counts, and not that of the files.
    deck.save("a.pptx")
    assert read("a.pptx") == [
        "[a.pptx, slide 1] Hours: - 40¹ > Say why.",
        f"[a.pptx, slide 2] {TABLE} | Oslo | none | | 73 |",
        f"little or no text on slide 3 {NEEDS_OCR}",
    ]


def test_excel_cells_read_as_they_are_shown(read):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "R&D"
    hours = CellRichText("40", TextBlock(InlineFont(vertAlign="superscript"), "1"))
    for row in (["Stock"], [], ["Depot", "Share", "Day", "Code"], ["Oslo", 0.15, None, 42]):
        sheet.append(row)
    sheet.append([None, 0.1 + 0.2, datetime.date(2024, 3, 1), hours])
    sheet["B4"].number_format, sheet["D4"].number_format = "0%", "00000"
    sheet.merge_cells("A4:A5")
    book.create_sheet("Hidden", 0).sheet_state = "hidden"
    book["Hidden"].append(["unseen"])
    book.active = sheet
    book.save("a.xlsx")
    assert read("a.xlsx") == [
        "[a.xlsx, sheet R&D] Stock",
        "[a.xlsx, sheet R&D, row 1] Depot: Oslo; Share: 15%; Code: 00042",
        "[a.xlsx, sheet R&D, row 2] Depot: Oslo; Share: 0.3; Day: 2024-03-01; Code: 40¹",
    ]


def test_excel_names_its_sheets_and_a_formula_without_a_result(read):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Two")):
        sheet.append(["a", "b"])
        sheet.append([1, "=A2*2"])
    book.save("a.xlsx")
    assert read("a.xlsx") == [
        "[a.xlsx, sheet Sheet, row 1] a: 1",
        "[a.xlsx, sheet Two, row 1] a: 1",
        "the formula in B2 has no result. Save it from Excel",
    ]


def test_a_package_that_understates_its_size_is_damaged(read):
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", b" " * 10**6)
        archive.infolist()[0].file_size = 10
    assert read("a.xlsx") == ["damaged, or not really a .xlsx file"]


def test_a_sheet_that_is_too_large_is_refused_before_it_is_parsed(read):
    with zipfile.ZipFile("a.xlsx", "w") as archive:
        archive.writestr("sheet.xml", b"<c/>" * 1_000_001)
    assert read("a.xlsx")[0].startswith("sheet.xml has more than 1,000,000 XML elements.")


def test_a_pdf_keeps_hyphens_and_footnote_marks(read, tmp_path):
    raised = "BT /F 10 Tf 50 600 Td (for 40) Tj /F 6 Tf 3 Ts (1) Tj 0 Ts ET"
    raised += " BT /F 10 Tf 50 500 Td (21) Tj /F 6 Tf (-) Tj /F 10 Tf (28) Tj ET"
    write_pdf(tmp_path / "a.pdf", ["They re-\nsign part AB-\n1234"], drawn=raised)
    assert read("a.pdf") == ["[a.pdf, page 1] They re-sign part AB-1234 for 40¹ 21-28"]


def test_a_pdf_keeps_what_was_filled_in(read, tmp_path):
    fields = [
        "/Subtype /Widget /FT /Tx /T (f1) /V (250) /Rect [120 745 200 757]",
        "/Subtype /Widget /FT /Tx /T (empty) /Rect [120 645 200 657]",
        "/Subtype /FreeText /Contents (Ada) /Rect [120 733 200 744]",
        "/Subtype /Link /Rect [0 0 9 9]",
    ]
    write_pdf(tmp_path / "a.pdf", ["Deposit:\nName:"], fields=fields)
    assert read("a.pdf") == ["[a.pdf, page 1] Deposit: Name: Deposit: [f1: 250] Name: [note: Ada]"]


@pytest.mark.parametrize(("size", "is_scan"), [("612 0 0 792", True), ("40 0 0 40", False)])
def test_a_stamped_scan_is_named_and_a_page_with_a_logo_is_not(read, tmp_path, size, is_scan):
    picture = f"q {size} 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
    write_pdf(tmp_path / "a.pdf", ["Page 1 of 9"], drawn=picture)
    problems = [f"little or no text on page 1 {NEEDS_OCR}"] * is_scan
    assert read("a.pdf") == ["[a.pdf, page 1] Page 1 of 9", *problems]


@pytest.mark.parametrize(
    "above",
    ["Prices", "Prices,", "Prices, March 2024", "Prices\n\nExported,2024-01-01", "# From: shop"],
)
@pytest.mark.parametrize("separator", ",;\t")
def test_a_title_is_not_the_header(read, above, separator):
    table = "item,price\ntea,5\nrum,6".replace(",", separator)
    assert read("a.csv", f"{above}\n{table}")[-2:] == [
        "[a.csv, row 1] item: tea; price: 5",
        "[a.csv, row 2] item: rum; price: 6",
    ]


@pytest.mark.parametrize(
    ("table", "last"),
    [
        ("item,2024\ntea,n/a\nrum,6", "[a.csv, row 2] item: rum; 2024: 6"),
        ("item,price\ntea,free\nrum,6", "[a.csv, row 2] item: rum; price: 6"),
        ("Rent,1200\nDeposit,250", "[a.csv, row 2] Deposit; 250"),
        (",Q1,Q2\ntea,1,2", "[a.csv, row 1] tea; Q1: 1; Q2: 2"),
        (",2023,,2024,\nitem,H1,H2,H1,H2\ntea,,,,4", "[a.csv, row 1] item: tea; 2024 H2: 4"),
        ("a,b\n1,2,3\n4,5", "the column names of row 1, which has more cells than the header."),
        ('a,b\n1,2\n"3,4\n5,6', "line 3: a cell that starts with a quote must end with one."),
    ],
)
def test_a_table_is_read_by_its_header_or_its_fault_is_named(read, table, last):
    assert read("a.csv", table)[-1].startswith(last)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(
            (f"room,value\nlab,{cell}\n", "cp1252")
            for cell in ("20°C", "£5", "5 µg", "5 €", "9 m²")
        ),
        ("город,цена\nМосква,5", "cp1251"),  # noqa: RUF001
        ("도시,가격\n서울,5", "cp949"),
        ("miasto,cena\nKraków,5\nGdańsk,6\nWrocław,7", "cp1250"),
        ("city,price\nČeské Budějovice,5", "cp1250"),
        ("city,price\n" + "Manchester,4\n" * 200 + "Θεσσαλονίκη,5", "cp1253"),
        ("city,price\n" + "Manchester,4\n" * 200 + "Москва,5", "cp1251"),
        ("city,price\nירושלים,5", "cp1255"),  # noqa: RUF001
        ('<meta charset="windows-1250">\n<p>Győr', "cp1250"),
    ],
)
def test_a_code_page_is_read_and_called_a_guess(text, encoding):
    warnings = []
    assert decode(text.encode(encoding), warnings.append) == text
    assert "is a guess" in warnings[0]


@pytest.mark.parametrize(("city", "encoding"), [("Győr", "cp1250"), ("naïve", "cp1252")])
def test_a_file_that_two_code_pages_fit_is_refused(city, encoding):
    with pytest.raises(Unreadable, match=r"unclear encoding\. It may be .* Save it as UTF-8"):
        decode(f"name,value\nlab,{city}\n".encode(encoding), pytest.fail)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", ["plain\nlines\nŁódź\n", "上海上午上班", "plain"])
def test_unicode_is_read_exactly(text, encoding):
    assert decode(text.encode(encoding), pytest.fail) == text


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("below", "last"),
    [
        ("city,staff\nOslo,7", "table 2, row 1] city: Oslo; staff: 7"),
        ("Depots\n\ncity,staff,vans\nOslo,7,2", "table 2, row 1] city: Oslo; staff: 7; vans: 2"),
        ("city,2023,2024\nOslo,7,2", "table 2, row 1] city: Oslo; 2023: 7; 2024: 2"),
        ("gin,7\nale,8", "row 4] item: ale; price: 8"),
        ("Spirits\ngin,7 each\nale,8", "row 5] item: ale; price: 8"),
        ("gin,free\n\nale,8", "row 4] item: ale; price: 8"),
        ("city,head\nOslo,Ada", "the column names from 'city' on, since a second table may start"),
    ],
)
def test_a_second_table_never_gets_the_first_ones_header(read, suffix, below, last):
    text, book = f"item,price\ntea,5\nrum,6\n\n{below}", openpyxl.Workbook()
    for line in text.split("\n"):
        book.active.append(line.split(",") if line else [])
    book.save("a.xlsx")
    passages = read(f"a.{suffix}", text if suffix == "csv" else None)
    assert passages[0].endswith("row 1] item: tea; price: 5")
    assert last in passages[-1]
    assert not any("item: Oslo" in one for one in passages)


@pytest.mark.parametrize(
    "table",
    [
        "name,city\nAda,Rome\n\nCy,Rome\nBo,Oslo",
        "name,city\nAda,Rome\n\nCy,Bern\nBo,Oslo",
        "name,city,since\nAda,Rome,2019\n\nCy,Bern,2021\nBo,Oslo,2020",
        "Report,Staff\nAuthor,Cy\n\nname,city,pay\nBo,Oslo,5",
    ],
)
def test_an_empty_row_alone_starts_no_table(read, table):
    passages = read("a.csv", table)
    assert "] name: Bo; city: Oslo" in passages[-1] and "table 2" not in passages[-1]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
def test_valid_utf_8_always_wins(text):
    assert decode(text.encode(), pytest.fail) == text


@pytest.mark.slow
def test_no_converter_is_loaded_for_markdown(tmp_path):
    (tmp_path / "a.md").write_text("Text")
    script = (
        "import pathlib, sys; from patternbook.app.documents.readers import read_file;"
        "assert read_file(pathlib.Path(sys.argv[1]), 'a.md', print)[0];"
        "assert not {'anydoc', 'clevercsv', 'html_to_markdown', 'pypdfium2'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.md"], cwd=ROOT, check=True)
