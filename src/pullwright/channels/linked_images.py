"""Fetches the images that a ticket shows. One that cannot be had is named, and never holds up the request."""

import asyncio
import base64
import re
from collections.abc import Sequence

from pullwright.channels.base import Channel, Item
from pullwright.core.errors import ChannelError
from pullwright.core.threads.thread import Image, Message

MOST_IMAGES = 10  # with one request
LARGEST_IMAGE = 10 << 20
LARGEST_TOTAL = 20 << 20
SECONDS = 20
IMAGE_TYPES = {
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8": "image/gif",
    rb"(?s)RIFF....WEBP": "image/webp",
}


def image_type(data: bytes) -> str | None:
    """By its first bytes, whatever it is declared to be."""
    return next((kind for start, kind in IMAGE_TYPES.items() if re.match(start, data)), None)


async def with_images(message: Message, channel: Channel, items: Sequence[Item], seconds: float = SECONDS) -> Message:
    """Of too many, the first item's are kept, since it is the ticket itself, and then the latest."""
    sources = {url: _kind(item) for item in items for url in item.images}
    if not sources:
        return message
    images, unread = list(message.images), list(message.unread)
    preferred = dict.fromkeys([*items[0].images, *reversed(sources)])
    chosen = [*preferred][: max(MOST_IMAGES - len(images), 0)]
    if len(chosen) < len(sources):
        unread.append(f"Only {len(chosen)} of {len(sources)} images were read.")
    urls = [url for url in sources if url in chosen]
    room = LARGEST_TOTAL - sum(len(each.base64) for each in images) * 3 // 4
    for url, data in zip(urls, await asyncio.gather(*(_download(channel, url, seconds) for url in urls)), strict=True):
        if isinstance(data, ChannelError):
            unread.append(f"An image in the {sources[url]} could not be read. {data}")
        elif len(data) > min(LARGEST_IMAGE, room):
            unread.append(f"An image in the {sources[url]} could not be read. It is too large.")
        elif kind := image_type(data):
            images.append(Image(name=sources[url], media_type=kind, base64=base64.b64encode(data).decode()))
            room -= len(data)
        elif b"<svg" not in data[:1000]:  # Those are mostly badges, and not worth a warning.
            unread.append(f"An image in the {sources[url]} could not be read. It is no PNG, JPEG, GIF or WebP.")
    return message.model_copy(update={"images": tuple(images), "unread": tuple(dict.fromkeys(unread))})


def _kind(item: Item) -> str:
    """Only the first word of its source. The rest holds names that others chose, which must stay out of our notes."""
    found = re.match(r"pull request|[a-z]+", item.source)
    return found[0] if found else "request"


async def _download(channel: Channel, url: str, seconds: float) -> bytes | ChannelError:
    try:
        async with asyncio.timeout(seconds):
            return await channel.download(url, LARGEST_IMAGE)
    except TimeoutError:
        return ChannelError("It did not arrive in time.")
    except ChannelError as error:
        return error
