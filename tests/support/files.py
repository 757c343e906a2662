import io

import pypdf
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from sumgate.files.documents import read_documents


def sources_in(path, chunk_bytes=4000, data=None):
    """The sources of the chunks of a file that holds one document."""
    [document] = read_documents(str(path), data, warn=print)
    return [chunk["source"] for chunk in document.chunks({}, chunk_bytes)]


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


def pdf_of(*pages, **passwords):
    writer = pypdf.PdfWriter()
    for lines in pages:
        page, content = writer.add_blank_page(600, 800), StreamObject()
        font = _names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
        page[NameObject("/Resources")] = _names(Font=_names(F=font))
        shown = "".join(f"({line}) Tj T* " for line in lines)
        content.set_data(f"BT /F 12 Tf 14 TL 50 700 Td {shown}ET".encode())
        page.replace_contents(content)
    if passwords:
        writer.encrypt(**passwords, algorithm="AES-128")
    return saved(writer.write)


def _names(**entries):
    return DictionaryObject(
        {NameObject(f"/{k}"): NameObject(v) if type(v) is str else v for k, v in entries.items()}
    )
