"""What Anthropic's Messages API refuses.

A source is a page below platform.claude.com/docs/en, or the SDK's types. Where a page gives a rule without the error's
words, they are those that users have reported.
"""

import functools
import hashlib
import itertools
import json
import re
from typing import NamedTuple

from tests.fakes.models.common import MB, Refused, canonical, digest, fields_of, picture_in, sign, signed_facts

THINKING = ("thinking", "redacted_thinking")


def refuse(message, status=400, kind="invalid_request_error"):
    """api/errors#error-shapes"""
    raise Refused({"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_fake"}, status)


class Claude(NamedTuple):
    """build-with-claude/thinking-troubleshooting lists the models. Any other name is taken for the default's."""

    family: str
    version: tuple

    @classmethod
    def of(cls, body):
        found = re.search(r"claude-([a-z]+)-(\d)(?:-(\d)\b)?", body["model"])
        return cls(found[1], (int(found[2]), int(found[3] or 0))) if found else cls("sonnet", (5, 5))

    @property
    def thinks(self):
        """Without being asked."""
        return self.version >= (5, 0)

    @property
    def binds_thinking(self):
        """build-with-claude/preserved-thinking/prefix-checks, for an account made since 31 August 2026"""
        return self.version >= (5, 1)

    @property
    def efforts(self):
        """build-with-claude/effort"""
        if self.version < (4, 6):
            return ["low", "medium", "high"] if self == ("opus", (4, 5)) else []
        return ["low", "medium", "high", "max"] + (["xhigh"] if self.version >= (4, 7) else [])

    @property
    def least_cached_tokens(self):
        """build-with-claude/prompt-caching#cache-limitations"""
        if self.thinks:
            return 1024 if self == ("sonnet", (5, 0)) else 512
        return 1024 if self.family == "sonnet" else {(4, 7): 2048, (4, 8): 1024}.get(self.version, 4096)


class Block(NamedTuple):
    place: str  # as errors name it
    message: int | None  # None for a tool or the system prompt
    role: str
    value: dict
    text: str  # what is compared, for the cache and for signatures
    marks: list  # its `cache_control`s

    @property
    def kind(self):
        return self.value.get("type")

    @property
    def parts(self):
        """Itself and, for a tool's result, the blocks inside it, each after its place."""
        inner = self.value.get("content") if self.kind == "tool_result" else None
        nested = [(f"{self.place}.content.{at}", each) for at, each in enumerate(inner)] if type(inner) is list else []
        return [] if self.role == "tools" else [(self.place, self.value), *nested]


def _listed(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _block(place, message, role, value):
    marks = []

    def unmarked(part):
        marks.extend([part["cache_control"]] if part.get("cache_control") else [])
        return {key: each for key, each in part.items() if key != "cache_control"}

    plain = unmarked(value)
    if value.get("type") == "tool_result" and "content" in value:
        plain["content"] = [unmarked(each) for each in _listed(value["content"])]
    return Block(place, message, role, value, role + canonical(plain), marks)


class Conversation:
    """A request as one row of blocks: the tools, the system prompt, then the messages."""

    def __init__(self, body):
        self._claude = Claude.of(body)
        self.blocks = [_block(f"tools.{at}", None, "tools", each) for at, each in enumerate(body.get("tools", ()))]
        system = _listed(body.get("system") or [])
        self.blocks += [_block(f"system.{at}", None, "system", each) for at, each in enumerate(system)]
        for number, message in enumerate(body["messages"]):
            for at, each in enumerate(_listed(message["content"])):
                self.blocks.append(_block(f"messages.{number}.content.{at}", number, message["role"], each))
        # build-with-claude/preserved-thinking/prefix-checks#what-counts-as-a-change: thinking is no part of a prefix,
        # nor is a deferred tool, `cache_control`, the order of keys or any other parameter.
        running, previous = hashlib.sha256(), "first"
        self.thoughts = []  # each thinking block, with its prefix and the thinking block before it
        for block in self.blocks:
            if block.kind in THINKING:
                self.thoughts.append((block, running.hexdigest()[:8], previous))
                previous = digest(block.value.get("signature", ""))
            elif not block.value.get("defer_loading"):
                running.update(block.text.encode())
        self._end = running.hexdigest()[:8], previous

    @classmethod
    def of(cls, request):
        if "conversation" not in request.notes:
            request.notes["conversation"] = cls(request.json)
        return request.notes["conversation"]

    def signature(self, text):
        """For a thinking block that begins the reply."""
        bound = self._end if self._claude.binds_thinking else ("unbound", "")
        return sign("anthropic", *bound, digest(text) if text else "")


@functools.cache
def _known_fields():
    from anthropic import types
    from anthropic.types.message_create_params import MessageCreateParamsStreaming

    return {
        "request": fields_of(MessageCreateParamsStreaming) | {"temperature", "top_p", "top_k"},
        "tool": fields_of(types.ToolParam),
        "text": fields_of(types.TextBlockParam),
        "image": fields_of(types.ImageBlockParam),
        "document": fields_of(types.DocumentBlockParam),
        "tool_use": fields_of(types.ToolUseBlockParam),
        "tool_result": fields_of(types.ToolResultBlockParam),
        "thinking": fields_of(types.ThinkingBlockParam),
        "redacted_thinking": fields_of(types.RedactedThinkingBlockParam),
    }


def _only_known_fields(request, kind, value, place=""):
    """The SDK's types. Betas add fields, and not all of Claude Code's are published."""
    if (extra := value.keys() - _known_fields()[kind]) and "anthropic-beta" not in request.headers:
        refuse(f"{place}{min(extra)}: Extra inputs are not permitted")


def size(request):
    """api/errors#request-size-limits"""
    if len(request.body) > 32 * MB:
        refuse("Request exceeds the maximum allowed number of bytes.", 413, "request_too_large")


def parameters(request):
    body = request.json
    _only_known_fields(request, "request", body)
    if missing := {"model", "max_tokens", "messages"} - body.keys():
        refuse(f"{min(missing)}: Field required")
    claude, thinking = Claude.of(body), body.get("thinking", {})
    mode, effort = thinking.get("type"), body.get("output_config", {}).get("effort")
    # build-with-claude/thinking#limits-and-feature-compatibility
    if body["max_tokens"] > (most := 128_000 if claude.version >= (4, 6) else 64_000):
        refuse(f"max_tokens: {body['max_tokens']} > {most}, which is the maximum allowed number of output tokens")
    if not 0 <= (temperature := body.get("temperature", 1)) <= 1:
        refuse("temperature: range: 0..1")
    if temperature != 1 and claude.version >= (4, 7):
        refuse("`temperature` is deprecated for this model.")
    if temperature != 1 and mode in ("adaptive", "enabled"):
        refuse("`temperature` may only be set to 1 when thinking is enabled.")
    # build-with-claude/effort
    if effort and not claude.efforts:
        refuse("This model does not support the effort parameter.")
    if effort and effort not in claude.efforts:
        refuse(f"This model does not support effort level '{effort}'. Supported levels: {', '.join(claude.efforts)}.")
    # build-with-claude/thinking-troubleshooting
    if mode == "adaptive" and claude.version < (4, 6):
        refuse("adaptive thinking is not supported on this model")
    always = claude.family in ("fable", "mythos") or (claude.version >= (5, 5) and claude.family != "haiku")
    if (mode == "enabled" and claude.version >= (4, 7)) or (mode == "disabled" and always):
        refuse(
            f'"thinking.type.{mode}" is not supported for this model. Use "thinking.type.adaptive" and '
            '"output_config.effort" to control thinking behavior.'
        )
    if "block_binding" in thinking and "thinking-binding-controls" not in request.headers.get("anthropic-beta", ""):
        refuse("thinking.adaptive.block_binding: Extra inputs are not permitted")
    # models/sonnet-5-5/whats-new-sonnet-5-5#forced-tool-use-is-not-supported
    if body.get("tool_choice", {}).get("type") in ("any", "tool") and always and claude.binds_thinking:
        refuse('tool_choice: type "tool" and "any" are not supported for this model.')


@functools.lru_cache(512)
def _is_schema(text):
    from jsonschema import Draft202012Validator

    return Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(json.loads(text))


def tools(request):
    """agents-and-tools/tool-use/define-tools"""
    given = request.json.get("tools", ())
    if len({each["name"] for each in given}) < len(given):
        refuse("tools: Tool names must be unique.")
    for at, tool in enumerate(given):
        if tool.get("type", "custom") != "custom":
            continue
        place, schema = f"tools.{at}.custom.", tool.get("input_schema", {})
        _only_known_fields(request, "tool", tool, place)
        if not re.fullmatch(pattern := "^[a-zA-Z0-9_-]{1,64}$", tool["name"]):
            refuse(f"{place}name: String should match pattern '{pattern}'")
        if schema.get("type") != "object":
            refuse(f"{place}input_schema.type: Input should be 'object'")
        if schema.keys() & {"oneOf", "allOf", "anyOf"}:  # anthropics/claude-code#40075
            refuse(f"{place}input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level")
        if not _is_schema(canonical(schema)):
            refuse(f"{place}input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12")


def roles(request):
    """Neighbours of one role are joined, and not refused: api/messages/create."""
    if not (order := [each["role"] for each in request.json["messages"]]):
        refuse("messages: at least one message is required")
    for at, role in enumerate(order):
        if role not in ("user", "assistant", "system"):
            refuse(f'messages: Unexpected role "{role}". Allowed roles are "user" or "assistant"')
        # build-with-claude/mid-conversation-system-messages#limitations
        if role == "system" and (at == 0 or order[at - 1] == "assistant" or order[at + 1 : at + 2] == ["user"]):
            refuse(f"messages.{at}: role 'system' must follow a 'user' message, and precede an 'assistant' message")
    # api/errors#prefill-not-supported. Older models would go on from it, which we never mean.
    if order[-1] == "assistant":
        refuse("This model does not support assistant message prefill. The conversation must end with a user message.")


def nothing_empty(request):
    """As reported: anthropics/claude-code#49171 for text, and writingmate/chatlabs#35 for messages."""
    for at, message in enumerate(request.json["messages"]):
        if not message["content"] and "output_config" not in message:
            refuse(
                f"messages.{at}: all messages must have non-empty content "
                "except for the optional final assistant message"
            )
    for block in Conversation.of(request).blocks:
        if block.kind == "tool_result" and block.value.get("is_error") and not block.value.get("content"):
            refuse(f"{block.place}.tool_result: content cannot be empty if `is_error` is true")
        for text in (part["text"] for _, part in block.parts if part["type"] == "text"):
            if not text.strip():
                refuse(
                    f"messages: text content blocks must {'contain non-whitespace text' if text else 'be non-empty'}"
                )


def calls(request):
    """agents-and-tools/tool-use/handle-tool-calls: a turn's results come first in the next, one for each call."""
    spoken = [block for block in Conversation.of(request).blocks if block.message is not None]
    seen, asked = set(), {}
    for _, turn in itertools.groupby(spoken, lambda block: block.role):
        turn = list(turn)
        results = list(itertools.takewhile(lambda block: block.kind == "tool_result", turn))
        if left := [each for each in asked if each not in {block.value["tool_use_id"] for block in results}]:
            refuse(
                f"messages.{asked[left[0]]}: `tool_use` ids were found without `tool_result` blocks immediately after: "
                f"{', '.join(left)}. Each `tool_use` block must have a corresponding "
                "`tool_result` block in the next message."
            )
        answered = set()
        for block in (block for block in turn if block.kind == "tool_result"):
            if (call := block.value["tool_use_id"]) not in asked:
                refuse(
                    f"{block.place}: unexpected `tool_use_id` found in `tool_result` blocks: {call}. "
                    "Each `tool_result` block must have a corresponding `tool_use` block in the previous message."
                )
            if call in answered:
                refuse(
                    f"{block.place}: each tool_use must have a single result. "
                    f"Found multiple `tool_result` blocks with id: {call}"
                )
            answered.add(call)
        asked = {}
        for block in (block for block in turn if block.kind == "tool_use"):
            if not re.fullmatch(pattern := "^[a-zA-Z0-9_-]+$", call := block.value["id"]):  # api/messages/create
                refuse(f"{block.place}.tool_use.id: String should match pattern '{pattern}'")
            if call in seen:
                refuse(f"{block.place}: `tool_use` ids must be unique")
            seen.add(call)
            asked[call] = block.message


def breakpoints(request):
    """build-with-claude/prompt-caching"""
    blocks, automatic = Conversation.of(request).blocks, request.json.get("cache_control")
    marks = [mark for block in blocks for mark in block.marks]
    marks += [automatic] if automatic and automatic not in blocks[-1].marks else []
    if len(marks) > 4:
        refuse(f"A maximum of 4 blocks with cache_control may be provided. Found {len(marks)}.")
    if ("5m", "1h") in itertools.pairwise(mark.get("ttl", "5m") for mark in marks):
        refuse("a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block.")


def block_types(request):
    """The SDK's types. This is what refuses another provider's blocks."""
    for block in Conversation.of(request).blocks:
        for place, part in block.parts:
            if (kind := part["type"]) in _known_fields():
                _only_known_fields(request, kind, part, f"{place}.{kind}.")
            elif "anthropic-beta" not in request.headers:
                refuse(f"{place}: Input tag '{kind}' found using 'type' does not match any of the expected tags")
            if kind == "tool_use" and not isinstance(part["input"], dict):
                refuse(f"{place}.tool_use.input: Input should be a valid dictionary")


def signatures(request):
    """build-with-claude/thinking-troubleshooting. A block that only another Claude can read is dropped, not refused."""
    checked = Claude.of(request.json).binds_thinking
    for at, (block, prefix, previous) in enumerate(Conversation.of(request).thoughts):
        if block.kind == "redacted_thinking":  # The fake makes none.
            refuse(f"{block.place}: Invalid `data` in `redacted_thinking` block")
        if missing := {"thinking", "signature"} - block.value.keys():
            refuse(f"{block.place}.thinking.{min(missing)}: Field required")
        invalid = f"{block.place}: Invalid `signature` in `thinking` block"
        if not (facts := signed_facts("anthropic", block.value["signature"])):
            refuse(invalid)
        its_prefix, its_previous, its_text = facts
        if its_text and its_text != digest(block.value["thinking"]):  # Text put into an omitted block is ignored.
            refuse(
                f"{block.place}: `thinking` or `redacted_thinking` blocks in the latest assistant message cannot be "
                "modified. These blocks must remain as they were in the original response."
            )
        # build-with-claude/preserved-thinking/prefix-checks: the oldest and the newest may be left out, none between.
        if checked and its_prefix != "unbound" and (its_prefix != prefix or (at and its_previous != previous)):
            refuse(
                f"{invalid}. The block is bound to a different conversation. Remove the block, or set "
                '`thinking.block_binding.prefix_mismatch_behavior` to "drop_block". That setting requires the '
                "`thinking-binding-controls-2026-08-01` value in the `anthropic-beta` header."
            )


def images(request):
    """build-with-claude/vision#request-limits"""
    parts = (each for block in Conversation.of(request).blocks for each in block.parts)
    found = [(f"{place}.image.source.base64", part["source"]) for place, part in parts if part["type"] == "image"]
    if len(found) > (most := 600 if Claude.of(request.json).version >= (4, 6) else 100):
        refuse(f"Too much media: 0 document pages + {len(found)} images > {most}")
    side, why = (2000, " for many-image requests") if len(found) > 20 else (8000, "")
    for place, source in (each for each in found if each[1]["type"] == "base64"):
        if (declared := source["media_type"]) not in ("image/jpeg", "image/png", "image/gif", "image/webp"):
            refuse(f"{place}.media_type: Input should be 'image/jpeg', 'image/png', 'image/gif' or 'image/webp'")
        if (length := len(source["data"])) > 10 * MB:
            refuse(f"{place}: image exceeds 10 MB maximum: {length} bytes > {10 * MB} bytes")
        if not (picture := picture_in(source["data"])):
            refuse("Could not process image")
        if picture.media_type != declared:
            refuse(
                f"{place}: The image was specified using the {declared} media type, "
                f"but the image appears to be a {picture.media_type} image"
            )
        if max(picture.width, picture.height) > side:
            refuse(f"{place}.data: At least one of the image dimensions exceed max allowed size{why}: {side} pixels")


RULES = (size, parameters, tools, roles, block_types, nothing_empty, calls, breakpoints, signatures, images)
