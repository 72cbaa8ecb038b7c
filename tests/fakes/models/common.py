"""What the fakes of all protocols share."""

import base64
import functools
import hashlib
import io
import json
import uuid
from typing import NamedTuple

from tests.fakes.server import Response

MB = 2**20
canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def new_id():
    return uuid.uuid4().hex[:12]


class Refused(Exception):
    """Raised by a rule, with the vendor's answer."""

    def __init__(self, body, status):
        self.response = Response(body, status)


def first_refusal(rules, *arguments):
    try:
        for rule in rules:
            rule(*arguments)
    except Refused as refused:
        return refused.response
    return None


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def sign(vendor, *facts):
    """A signature holds its facts and their hash, so that any fake of the same vendor can check it."""
    text = " ".join(facts)
    return base64.b64encode(f"{text} {digest(vendor + text)}".encode()).decode()


@functools.cache
def signed_facts(vendor, signature):
    """None for a signature that this vendor did not make."""
    try:
        facts = base64.b64decode(signature).decode().split(" ")[:-1]
    except ValueError:
        return None
    return facts if sign(vendor, *facts) == signature else None


class Picture(NamedTuple):
    media_type: str
    width: int
    height: int
    animated: bool


@functools.lru_cache(64)
def picture_in(data):
    """What an image, as bytes or in base64, really is. None if it is none, or is cut short."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(base64.b64decode(data) if isinstance(data, str) else data)) as image:
            found = Picture(image.get_format_mimetype(), *image.size, getattr(image, "is_animated", False))
            image.verify()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return found


def fields_of(*typed_dicts):
    return {name for each in typed_dicts for name in each.__annotations__}


def subschemas(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), schema.get("items"), *schema.get("anyOf", ())]
    for each in inner:
        if isinstance(each, dict):
            yield from subschemas(each)


@functools.cache
def _adapter(kind):
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def conforming(value, kind):
    """Checks what a fake sends against the type that the vendor's SDK has for it."""
    _adapter(kind).validate_python(value)
    return value


def pieces(text):
    """As a stream would bring it."""
    return [each for each in (text[: len(text) // 2], text[len(text) // 2 :]) if each]


def stream(events, ping):
    """Server-sent events, and then any `ping` for ever."""
    names = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
    body = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True))
    return Response(body, headers={"content-type": "text/event-stream"}, keep_alive=ping)
