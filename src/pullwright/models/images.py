"""Makes an image one that every provider takes."""

import contextlib
import io

from PIL import Image, ImageOps

LARGEST = 1 << 20  # bytes
LONGEST_SIDE = 2000  # Anthropic's limit in a request with many images
MOST_PIXELS = 60_000_000  # to decode
_READ = ("PNG", "JPEG", "GIF", "WEBP")
_TAKEN = ("PNG", "JPEG")


def acceptable(data: bytes) -> tuple[str, bytes]:
    """Its real media type, and its bytes, scaled or converted if need be. Raises `ValueError` with the reason."""
    image = decoded(data)
    if image.format in _TAKEN and max(image.size) <= LONGEST_SIDE and len(data) <= LARGEST:
        return f"image/{image.format}".lower(), data
    with contextlib.suppress(Exception):  # Broken EXIF data raises many kinds.
        image = ImageOps.exif_transpose(image)
    return encoded(image)


def decoded(data: bytes) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(data), formats=_READ)
        if image.width * image.height > MOST_PIXELS:
            raise Image.DecompressionBombError
        image.load()
    except Image.DecompressionBombError:
        raise ValueError(f"it has over {MOST_PIXELS:,} pixels") from None
    except Exception:  # Each format's reader has its own.
        raise ValueError("it is not a whole PNG, JPEG, GIF or WebP image") from None
    return image


def encoded(image: Image.Image) -> tuple[str, bytes]:
    """Afresh, within the limits. What is transparent becomes white."""
    image = image.convert("RGBA")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    flat, kind = Image.new("RGB", image.size, "white"), "png"
    flat.paste(image, mask=image)
    while True:
        flat.save(file := io.BytesIO(), kind)
        if file.tell() <= LARGEST:
            return f"image/{kind}", file.getvalue()
        flat, kind = flat.reduce(2) if kind == "jpeg" else flat, "jpeg"
