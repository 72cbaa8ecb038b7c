"""One message, in the forms in which any provider takes it."""

import base64
import hashlib
import json
import re
from functools import cached_property
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolCall

Block = dict[str, Any]
NOTE = "note-"  # begins the id of a remark of ours within a turn
OWN_WORDS = "own_words"  # in a person's message, what they wrote without what we added
NOTHING = "(empty)"  # Most providers refuse a message with no text.


class Contents:
    """Each form is worked out once, since the whole conversation is sent again at every step."""

    def __init__(self, message: AnyMessage) -> None:
        self.message = message

    @cached_property
    def digest(self) -> bytes:
        message = self.message
        said = [message.text, message.tool_calls] if isinstance(message, AIMessage) else self.blocks
        return hashlib.sha256(json.dumps([message.type, said], sort_keys=True, default=str).encode()).digest()

    @cached_property
    def blocks(self) -> list[Block]:
        """Of a person's message or a tool's result."""
        found = (_accepted(dict(each)) for each in self.message.content_blocks)
        return [each for each in found if each["type"] != "text" or each["text"].strip()] or [text(NOTHING)]

    @cached_property
    def media(self) -> list[int]:
        """The size of each image."""
        return [len(each["base64"]) for each in self.blocks if each["type"] != "text"]

    @cached_property
    def whole(self) -> AnyMessage:
        return holding(self.message, self.blocks)

    def bare(self, longest: int | None) -> str:
        """A person's own words, or the start of ours. Nothing of a note."""
        words = self.message.additional_kwargs.get(OWN_WORDS) or self.message.text[:longest]
        return "" if (self.message.id or "").startswith(NOTE) else _encodable(words).strip()

    def without_media(self, count: int, why: str) -> AnyMessage:
        """With a remark in place of the first `count` of them."""
        left_out = [each for each in self.blocks if each["type"] != "text"][:count]
        gone = {id(each) for each in left_out}
        remark = text(f"[An image was left out here, since {why}.]")
        return holding(self.message, [remark if id(each) in gone else each for each in self.blocks])

    @cached_property
    def portable(self) -> AIMessage:
        """A reply's text and calls, with nothing of its provider's. Mistral takes only ids of nine characters."""
        message = self.message
        assert isinstance(message, AIMessage)
        calls = [
            ToolCall(
                name=re.sub(r"[^\w-]|^$", "_", call["name"], flags=re.ASCII)[:64],
                args=json.loads(_encodable(json.dumps(call["args"], ensure_ascii=False))),
                id=hashlib.sha256(ascii((message.id, index, call["id"])).encode()).hexdigest()[:9],
                type="tool_call",
            )
            for index, call in enumerate(message.tool_calls)
        ]
        return AIMessage(_encodable(message.text).strip() or ("" if calls else NOTHING), tool_calls=calls)


def text(words: str) -> Block:
    return {"type": "text", "text": words}


def blocks_of(message: AnyMessage) -> list[Block]:
    """Of a message that `holding` has made."""
    content = message.content
    return [text(content)] if isinstance(content, str) else [each for each in content if isinstance(each, dict)]


def holding(message: AnyMessage, blocks: list[Block]) -> AnyMessage:
    is_plain = len(blocks) == 1 and blocks[0]["type"] == "text"
    return message.model_copy(update={"content": blocks[0]["text"] if is_plain else blocks, "additional_kwargs": {}})


def _accepted(block: Block) -> Block:
    if block["type"] == "text":
        return text(_encodable(block["text"]))
    if block["type"] != "image" or "base64" not in block:
        return text("[This is neither text nor an image that you can be shown. Inspect it with a command.]")
    from pullwright.models.images import acceptable  # Pillow takes memory that most runs do not need.

    try:
        media_type, data = acceptable(base64.b64decode(block["base64"]))
    except ValueError as error:
        return text(f"[An image was left out here, since {error}.]")
    return {"type": "image", "base64": base64.b64encode(data).decode(), "mime_type": media_type}


def _encodable(words: str) -> str:
    return words.encode(errors="replace").decode()
