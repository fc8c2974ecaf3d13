"""Drawing the pages of PDFs and photos."""

import io
from pathlib import Path

import pytest
from helpers import picture, scan
from PIL import Image

from grader.submission.pictures import read_picture
from grader.submission.scans import count_pages, draw_page


def drawn(content, page=0, turns=0):
    image = Image.open(io.BytesIO(draw_page(content, page, turns)))
    return image.size, tuple(round(channel / 255) for channel in image.getpixel((5, 5)))


def test_each_page_of_a_pdf_is_drawn_as_wide_as_a_screen_and_can_be_turned():
    pdf = scan("red", "blue")
    assert count_pages(pdf) == 2 and draw_page(pdf, 2) == b""
    assert drawn(pdf, 0) == ((1400, 1980), (1, 0, 0))
    assert drawn(pdf, 1, turns=1) == ((1400, 990), (0, 0, 1))


@pytest.mark.parametrize("content", [b"%PDF-1.4", scan("red")[:300]], ids=["empty", "cut short"])
def test_a_damaged_pdf_has_no_pages(content):
    assert count_pages(content) == 0


def test_a_phones_photo_is_upright():
    photo, exif = Image.new("RGB", (4032, 3024), "red"), Image.Exif()
    exif[0x0112] = 6  # the camera was on its side
    photo.save(saved := io.BytesIO(), "JPEG", exif=exif)
    assert drawn(saved.getvalue()) == ((1400, 1867), (1, 0, 0))


def test_an_iphones_heic_is_a_photo():
    content = Path(__file__).with_name("red.heic").read_bytes()
    assert read_picture(content).kind == "image/jpeg" and drawn(content)[1] == (1, 0, 0)


def test_a_drawing_with_no_background_is_on_white():
    Image.new("RGBA", (9, 9)).save(saved := io.BytesIO(), "PNG")
    assert drawn(saved.getvalue())[1] == (1, 1, 1) and drawn(picture("blue"))[1] == (0, 0, 1)


def test_a_scanners_tiff_has_all_its_pages():
    first, second = (Image.new("RGB", (9, 9), colour) for colour in ("red", "blue"))
    first.save(saved := io.BytesIO(), "TIFF", save_all=True, append_images=[second])
    assert count_pages(saved.getvalue()) == 2 and drawn(saved.getvalue(), 1)[1] == (0, 0, 1)
