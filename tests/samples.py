"""Sample files that tests make for themselves."""

import textwrap


def write_pdf(path, pages, *, encrypted=False, drawn="", fields=()):
    """Write a PDF with one page for each text (Western letters only), and return its path.

    Every page also gets the operators in `drawn`, and the annotations in `fields`.
    """
    font = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>"
    kids = " ".join(f"{4 + len(fields) + 2 * number} 0 R" for number in range(len(pages)))
    annotations = " ".join(f"{4 + number} 0 R" for number in range(len(fields)))
    form = f"/AcroForm << /Fields [{annotations}] >>" if fields else ""
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {form} >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        font,
        *(f"<< /Type /Annot {field} >>" for field in fields),
    ]
    for text in pages:
        wrapped = (line for part in text.split("\n") for line in textwrap.wrap(part, 90))
        lines = " ".join(f"<{line.encode('cp1252').hex()}> '" for line in wrapped)
        stream = f"BT /F 10 Tf 12 TL 50 760 Td {lines} ET {drawn}"
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Annots [{annotations}] "
            f"/Resources << /Font << /F 3 0 R >> >> /Contents {len(objects) + 2} 0 R >>",
            f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        ]
    key = "ab" * 32  # matches no password, not even the empty one
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{key}> /U <{key}> >>"
    path.write_bytes(_pdf_file(objects, lock if encrypted else "").encode("ascii"))
    return path


def _pdf_file(objects, trailer):
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    return (
        f"{body}xref\n0 {size}\n{table}trailer\n<< /Size {size} /Root 1 0 R {trailer} >>\n"
        f"startxref\n{len(body)}\n%%EOF\n"
    )
