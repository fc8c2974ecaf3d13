"""Reading a student's PDFs and photos, and drawing their pages as pictures.

PDFium reads each PDF in a process of its own, which is this file run as a program. So a damaged PDF
cannot crash or hang the grader, and no browser ever has to open one.
"""

import io
import json
import subprocess
import sys
from contextlib import suppress
from functools import lru_cache

from PIL import Image, ImageOps
from PIL.TiffImagePlugin import TiffImageFile

#: A page is drawn at most this wide and this high, in pixels.
LARGEST = (1400, 2400)
_MOST_PAGES, _SECONDS = 300, 30


def is_a_pdf(content: bytes) -> bool:
    return content[:1024].lstrip().startswith(b"%PDF")


def _ask_pdfium(content: bytes, request: str) -> bytes:
    """Run this file as a program on a PDF, and return its output, or nothing if it fails."""
    with suppress(subprocess.SubprocessError, OSError):
        command = [sys.executable, "-P", __file__, request]
        done = subprocess.run(
            command, input=content, capture_output=True, timeout=_SECONDS, check=True
        )
        return done.stdout
    return b""


@lru_cache(4)
def pdf_text(content: bytes) -> list[str]:
    """Return the text of each page. A scanned page has none, and a damaged PDF has no pages."""
    return list(json.loads(_ask_pdfium(content, "text") or "[]"))


def count_pages(content: bytes) -> int:
    """Return how many pages of a PDF or a photo can be drawn."""
    if is_a_pdf(content):
        return len(pdf_text(content))
    with Image.open(io.BytesIO(content)) as image:  # a photo's other frames are only previews
        return image.n_frames if isinstance(image, TiffImageFile) else 1


def _as_jpeg(image: Image.Image) -> bytes:
    image.save(out := io.BytesIO(), "JPEG", quality=85)
    return out.getvalue()


def draw_page(content: bytes, number: int, quarter_turns: int = 0) -> bytes:
    """Return a page as a JPEG, turned clockwise. Pages count from 0. Empty if there is none."""
    if is_a_pdf(content):
        content, number = _ask_pdfium(content, str(number)), 0
        if not content or not quarter_turns:
            return content
    with Image.open(io.BytesIO(content)) as image:
        image.seek(number)
        image.draft("RGB", LARGEST)
        turned = (
            ImageOps.exif_transpose(image).convert("RGBA").rotate(-90 * quarter_turns, expand=True)
        )
    turned.thumbnail(LARGEST)
    paper = Image.new("RGBA", turned.size, "white")  # ink from a tablet has no background
    return _as_jpeg(Image.alpha_composite(paper, turned).convert("RGB"))


def _answer(content: bytes, request: str) -> bytes:
    """Return a PDF's text as JSON if `request` is "text", or else that page as a JPEG."""
    import pypdfium2

    document = pypdfium2.PdfDocument(content)
    if request == "text":
        pages = (document[i] for i in range(min(len(document), _MOST_PAGES)))
        return json.dumps([page.get_textpage().get_text_bounded() for page in pages]).encode()
    page = document[int(request)]
    scale = min(most / side for most, side in zip(LARGEST, page.get_size(), strict=True))
    return _as_jpeg(page.render(scale).to_pil().convert("RGB"))


if __name__ == "__main__":
    sys.stdout.buffer.write(_answer(sys.stdin.buffer.read(), sys.argv[1]))
