"""Turning a student's pictures, however they were included, into small attachments.

Nothing is fetched from the network.
"""

import base64
import html
import io
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

from pi_heif import register_heif_opener
from PIL import Image, ImageOps

from assignment2.notebook.files import digest
from grader.submission.scans import LARGEST

register_heif_opener()  # an iPhone saves its photos as HEIC
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "HEIF")
_SVG = re.compile(rb"\s*(<[?!][^>]*>\s*)*<svg\b")
#: Follows a picture that cannot be found. It is for display, so digests leave it out.
MISSING_PICTURE = " *(a picture that is not here)*"
# The bounds keep a line of a million brackets from taking hours.
_LABEL = r"\[([^\]\n]{0,300})\]"
_REFERENCE = re.compile(rf"!{_LABEL}(?:{_LABEL})?(?!\()")
_DEFINITION = re.compile(rf"^ *{_LABEL}: *<?([^\s>]+)>?.*$", re.M)
_IN_MARKDOWN = rf"!{_LABEL}\(((?:[^()\n]++|\([^()\n]*+\))*+)\)"
_IN_HTML = r"""<img\b[^<>]{0,300}?\bsrc\s*=\s*("[^"]*"|'[^']*'|[^\s<>]+)[^<>]*+>"""
_PICTURE = re.compile(f"{_IN_MARKDOWN}|{_IN_HTML}", re.I)


@dataclass(frozen=True)
class Picture:
    """A picture that is ready to show. `kind` is its MIME type."""

    #: A digest of the picture as it was handed in.
    name: str
    kind: str
    content: bytes

    @property
    def bundle(self) -> dict[str, str]:
        """The picture in the form of a notebook attachment."""
        return {self.kind: base64.b64encode(self.content).decode()}

    @property
    def markdown(self) -> str:
        return f"![picture](attachment:{self.name})"


def own_words(text: str) -> list[str]:
    """Return the words of a text that `embed` has been through, without our own remarks."""
    return text.replace(MISSING_PICTURE, "").split()


def data_urls(pictures: Iterable[Picture]) -> dict[str, str]:
    """Return a data: URL for each picture, by name, for a page that embeds its pictures."""
    return {p.name: f"data:{p.kind};base64,{p.bundle[p.kind]}" for p in pictures}


def read_picture(content: bytes) -> Picture | None:
    """Return a picture, turned upright and shrunk to fit a screen, or None if this is not one.

    An SVG is kept as it is, because inside an <img> it can neither run code nor fetch anything.
    """
    if _SVG.match(content):
        return Picture(digest(content), "image/svg+xml", content)
    with suppress(Exception), Image.open(io.BytesIO(content), formats=_FORMATS) as image:
        is_photo, is_small = image.format in ("JPEG", "MPO", "HEIF"), max(image.size) <= LARGEST[0]
        if is_small and image.format == "PNG":
            image.verify()
            return Picture(digest(content), "image/png", content)
        upright = ImageOps.exif_transpose(image).convert("RGB" if is_photo else "RGBA")
        upright.thumbnail(LARGEST)
        upright.save(out := io.BytesIO(), "JPEG" if is_photo else "PNG", quality=85)
        return Picture(digest(content), "image/jpeg" if is_photo else "image/png", out.getvalue())
    return None


def _decoded(text: str) -> bytes:
    with suppress(ValueError):
        return text.encode() if text.lstrip().startswith("<") else base64.b64decode(text + "==")
    return b""


def as_string(saved: Any) -> str:
    """Return a notebook's saved text as one string. A long text is saved as a list of lines."""
    is_lines = isinstance(saved, list) and all(isinstance(line, str) for line in saved)
    return ("".join(saved) if is_lines else str(saved)).encode(errors="replace").decode()


def contents_of(bundle: Any) -> list[bytes]:
    """Return the decoded files in an attachment or an output."""
    pairs = bundle.items() if isinstance(bundle, dict) else ()
    is_file = re.compile(r"image/|application/(pdf|octet)|audio/|video/").match
    return [_decoded(as_string(data)) for kind, data in pairs if is_file(kind)]


def picture_in(bundle: Any) -> Picture | None:
    """Return the first picture in an attachment or an output, or None."""
    return next(filter(None, map(read_picture, contents_of(bundle))), None)


def _find(
    address: str, attachments: Mapping[str, Any], files: Mapping[str, bytes]
) -> Picture | None:
    """Return the picture at an address: an attachment, a data: URL, or a handed-in file."""
    scheme, _, rest = address.partition(":")
    if scheme == "attachment":
        return picture_in(attachments.get(rest) or attachments.get(unquote(rest)))
    if scheme == "data":
        header, _, data = rest.partition(",")
        return read_picture(
            _decoded(unquote(data)) if "base64" in header else unquote_to_bytes(data)
        )
    if re.match(r"(https?:)?//", address):
        return None
    wanted = "/" + unquote(address).replace("\\", "/").removeprefix("./").casefold()
    named = [name for name in files if f"/{name.casefold()}".endswith(wanted[wanted.rfind("/") :])]
    exact = [name for name in named if f"/{name.casefold()}".endswith(wanted)]
    chosen = sorted(exact, key=len) or (named if len(named) == 1 else [])
    return read_picture(files[chosen[0]]) if chosen else None


def only_attached(markdown: str) -> str:
    """Return Markdown in which each picture that is not an attachment shows as plain text.

    An invisible joiner after its ! or < stops it from being rendered.
    """

    def kept(match: re.Match[str]) -> str:
        is_attached = (match[2] or "").startswith("attachment:")
        return match[0] if is_attached else f"{match[0][0]}\u2060{match[0][1:]}"

    return _PICTURE.sub(kept, markdown)


def embed(
    markdown: str, attachments: Mapping[str, Any], files: Mapping[str, bytes]
) -> tuple[str, list[Picture]]:
    """Return Markdown with its pictures turned into attachments, and those pictures.

    A picture that cannot be found is labelled as missing. Unused attachments are added at the end.
    """
    addresses = {label.lower(): address for label, address in _DEFINITION.findall(markdown)}
    pictures: dict[str, Picture] = {}
    used = set()

    def inline(match: re.Match[str]) -> str:
        used.add(label := (match[2] or match[1]).lower())
        return f"![{match[1]}]({addresses[label]})" if label in addresses else match[0]

    def attach(match: re.Match[str]) -> str:
        words, target, quoted = match.groups("")
        address = re.split(r"\s[\"']", target)[0].strip(" <>") or html.unescape(quoted.strip("\"'"))
        if not (picture := _find(address, attachments, files)):
            return match[0][:500] + MISSING_PICTURE
        pictures[picture.name] = picture
        caption = "" if words in ("image.png", "") else words
        return f"{caption}\n\n{picture.markdown}\n\n"

    markdown = _REFERENCE.sub(inline, markdown)
    markdown = _DEFINITION.sub(lambda m: "" if m[1].lower() in used else m[0], markdown)
    markdown = _PICTURE.sub(attach, markdown)
    for picture in filter(None, map(picture_in, attachments.values())):
        if picture.name not in pictures:
            pictures[picture.name] = picture
            markdown += f"\n\n{picture.markdown}"
    return markdown, list(pictures.values())
