"""Makes a file from the sandbox into an image that every provider takes. One that is refused fails each later call."""

import io

from PIL import Image

from pullwright.store.attachments import Attachment

LARGEST = 1 << 20  # bytes
LONGEST_SIDE = 2000  # Anthropic's limit in a request with many images
TALLEST = 3  # times the width; scaled down from more, text could not be read
MOST_PIXELS = 40_000_000  # to decode


def bounded(data: bytes) -> tuple[Attachment, bool]:
    """The image, encoded afresh, and whether its lower part was cut off. Raises `ValueError` with the reason."""
    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG")) as whole:
            width, height = whole.size
            if width * height > MOST_PIXELS:
                raise Image.DecompressionBombError
            kept = min(height, max(width * TALLEST, LONGEST_SIDE))
            image = whole.crop((0, 0, width, kept)).convert("RGB")
    except Image.DecompressionBombError:
        raise ValueError(f"it has over {MOST_PIXELS:,} pixels") from None
    except (OSError, SyntaxError, ValueError):
        raise ValueError("it is not a whole PNG or JPEG image") from None
    image.info.clear()
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    kind = "png"
    while True:
        image.save(encoded := io.BytesIO(), kind)
        if encoded.tell() <= LARGEST:
            return Attachment(f"image/{kind}", encoded.getvalue()), kept < height
        image, kind = image.reduce(2) if kind == "jpeg" else image, "jpeg"
