"""Finds the images in what people write in Linear. Its uploads open with the API's own credential."""

import re

from pullwright.channels.downloads import Storage, origin_of

_IMAGE = re.compile(r"!\[[^\[\]]*\]\(<?(https?://[^\s()<>]+)")


def storage(api_url: str) -> Storage:
    """See linear.app/developers/file-storage-authentication. A stand-in for Linear serves its own files."""
    if (origin := origin_of(api_url)) == "https://api.linear.app":
        return Storage("Linear", ["https://uploads.linear.app"], ["https://storage.googleapis.com"])
    return Storage("Linear", [origin] if origin else [])


def images_in(markdown: str) -> list[str]:
    return _IMAGE.findall(markdown)
