"""Finding a sheet's error cells, such as #DIV/0!, which calamine hands over as empty."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree


def error_cells(path: Path, sheet: str) -> Iterator[tuple[str, str]]:
    """Yield the address and the text of each. Only the .xlsx and .xlsm formats are searched."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        try:
            content = archive.read(_member(archive, sheet))
        except KeyError:
            return
    if b'"e"' not in content and b"'e'" not in content:  # which saves parsing it
        return
    for _, element in ElementTree.iterparse(io.BytesIO(content)):
        if element.get("t") == "e":
            yield element.get("r", "?"), element.findtext("{*}v") or "an error"
        if element.tag.endswith("}row"):
            element.clear()


def _member(archive: zipfile.ZipFile, sheet: str) -> str:
    """Name the file in the archive that holds a sheet."""
    book, links = (
        ElementTree.fromstring(archive.read(name))
        for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    sheets = {each.get("name"): each.attrib for each in book.iterfind(".//{*}sheet")}
    own = {name.rpartition("}")[2]: value for name, value in sheets[sheet].items()}
    targets = {link.get("Id"): link.attrib["Target"] for link in links}
    return posixpath.join("/xl", targets[own["id"]]).lstrip("/")
