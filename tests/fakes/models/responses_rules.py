"""What OpenAI's Responses API refuses.

A source is a page below developers.openai.com/api/docs, the SDK's types, or a public report of the error. OpenAI
publishes few errors' words, so they are those that users have reported.
"""

import functools
import math
import re

from tests.fakes.models.common import MB, Refused, fields_of, picture_in, signed_facts, subschemas


def error(message, parameter=None, code=None):
    return {"error": {"message": message, "type": "invalid_request_error", "param": parameter, "code": code}}


def refuse(message, parameter=None, code=None, status=400):
    raise Refused(error(message, parameter, code), status)


def version_of(body):
    """A name that is no GPT's is taken for the default's."""
    found = re.match(r"gpt-(\d)(?:\.(\d))?", body["model"])
    return (int(found[1]), int(found[2] or 0)) if found else (6, 2)


def _efforts(version):
    """Each model's page below models/. Some models of a version take fewer."""
    since = {"low": (5, 0), "medium": (5, 0), "high": (5, 0), "xhigh": (5, 2), "max": (5, 6)}
    lowest = ["minimal"] if version == (5, 0) else ["none"] if (5, 1) <= version < (6, 2) else []
    return lowest + [effort for effort, first in since.items() if version >= first]


def reasons(body):
    version = version_of(body)
    default = "none" if version < (5, 0) or (5, 1) <= version < (5, 5) else "medium"
    return body.get("reasoning", {}).get("effort", default) != "none"


def items_of(body):
    given = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
    return [{"type": "message", **item} for item in given]


def _parts(body):
    """Each part of a message or of a tool's output, after its place and its item."""
    for at, item in enumerate(items_of(body)):
        field = {"message": "content", "function_call_output": "output"}.get(item["type"])
        if isinstance(item.get(field), list):
            yield from ((f"input[{at}].{field}[{number}]", item, part) for number, part in enumerate(item[field]))


@functools.cache
def _known_fields():
    from openai.types import responses
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
    from openai.types.responses.response_input_item_param import FunctionCallOutput

    return {
        "request": fields_of(ResponseCreateParamsStreaming),
        "function": fields_of(responses.FunctionToolParam),
        "message": fields_of(responses.EasyInputMessageParam, responses.ResponseOutputMessageParam),
        "reasoning": fields_of(responses.ResponseReasoningItemParam),
        "function_call": fields_of(responses.ResponseFunctionToolCallParam),
        "function_call_output": fields_of(FunctionCallOutput),
        "input_text": fields_of(responses.ResponseInputTextParam),
        "input_image": fields_of(responses.ResponseInputImageParam),
        "input_file": fields_of(responses.ResponseInputFileParam),
        "output_text": fields_of(responses.ResponseOutputTextParam),
        "refusal": fields_of(responses.ResponseOutputRefusalParam),
    }


def _only_known_fields(kind, value, place=""):
    """The SDK's types."""
    if extra := value.keys() - _known_fields()[kind]:
        refuse(f"Unknown parameter: '{place}{min(extra)}'.", place + min(extra), "unknown_parameter")


def _one_of(value, allowed, place):
    if value not in allowed:
        refuse(
            f"Invalid value: '{value}'. Supported values are: {', '.join(map(repr, allowed))}.", place, "invalid_value"
        )


def _at_most_64(value, place):
    if len(value) > 64:
        refuse(
            f"Invalid '{place}': string too long. Expected a string with maximum length 64, but got a string with "
            f"length {len(value)} instead.",
            place,
            "string_above_max_length",
        )


def parameters(request):
    body = request.json
    _only_known_fields("request", body)
    if not body.get("input"):
        refuse('One of "input" or "previous_response_id" must be provided.', code="missing_required_parameter")
    efforts, effort = _efforts(version_of(body)), body.get("reasoning", {}).get("effort")
    if effort and effort not in efforts:
        refuse(
            f"Unsupported value: '{effort}' is not supported with the '{body['model']}' model. "
            f"Supported values are: {', '.join(map(repr, efforts))}.",
            "reasoning.effort",
            "unsupported_value",
        )
    # guides/latest-model: a temperature goes only with the effort "none". Another server's model may take one.
    if body.get("temperature", 1) != 1 and reasons(body) and body["model"].startswith("gpt-"):
        refuse("Unsupported parameter: 'temperature' is not supported with this model.", "temperature")
    if "reasoning.encrypted_content" in body.get("include", ()) and not efforts:  # pydantic/pydantic-ai#2865
        refuse("Encrypted content is not supported with this model.", "include")
    if (limit := body.get("max_output_tokens", 16)) < 16:  # api/reference, "Create a model response"
        refuse(
            f"Invalid 'max_output_tokens': integer below minimum value. "
            f"Expected a value >= 16, but got {limit} instead.",
            "max_output_tokens",
            "integer_below_min_value",
        )


def tools(request):
    """The SDK's `FunctionDefinition`, and guides/function-calling."""
    for at, tool in enumerate(request.json.get("tools", ())):
        _only_known_fields("function", tool, f"tools[{at}].")
        _at_most_64(name := tool["name"], place := f"tools[{at}].name")
        if not re.fullmatch(pattern := "^[a-zA-Z0-9_-]+$", name):
            refuse(
                f"Invalid '{place}': string does not match pattern. "
                f"Expected a string that matches the pattern '{pattern}'.",
                place,
                "invalid_value",
            )
        schema, fault = tool.get("parameters") or {"type": "object"}, None
        if schema.get("type") != "object":
            fault = "schema must be a JSON Schema of 'type: \"object\"'"
        elif any(each.get("type") == "array" and "items" not in each for each in subschemas(schema)):
            fault = "array schema missing items"
        if fault:
            refuse(
                f"Invalid schema for function '{name}': {fault}.",
                f"tools[{at}].parameters",
                "invalid_function_parameters",
            )


def calls(request):
    """guides/function-calling, and decolua/9router#393 for the length."""
    asked, answered, ids = [], set(), set()
    for at, item in enumerate(items_of(request.json)):
        if item.get("id") in ids:
            refuse(
                f"Duplicate item found with id {item['id']}. Remove duplicate items from your input and try again.",
                "input",
            )
        ids |= {item["id"]} if "id" in item else set()
        if item["type"] == "function_call":
            _at_most_64(item["call_id"], f"input[{at}].call_id")
            asked.append(item["call_id"])
        elif item["type"] == "function_call_output":
            if item["call_id"] not in asked:
                refuse(f"No tool call found for function call output with call_id {item['call_id']}.", "input")
            answered.add(item["call_id"])
    if left := [each for each in asked if each not in answered]:
        refuse(f"No tool output found for function call {left[0]}.", "input")


def item_types(request):
    """The SDK's types. This is what refuses another provider's blocks."""
    for at, item in enumerate(items_of(request.json)):
        _one_of(item["type"], ("message", "reasoning", "function_call", "function_call_output"), f"input[{at}]")
        _only_known_fields(item["type"], item, f"input[{at}].")
        if item["type"] == "message":
            _one_of(item["role"], ("assistant", "system", "developer", "user"), f"input[{at}]")
    for place, item, part in _parts(request.json):
        said = item.get("role") == "assistant"
        _one_of(
            part["type"], ("output_text", "refusal") if said else ("input_text", "input_image", "input_file"), place
        )
        _only_known_fields(part["type"], part, f"{place}.")


def reasoning(request):
    """guides/reasoning#encrypted-reasoning-items. An item with an id needs the reasoning that it came with."""
    items, thoughts = items_of(request.json), set()
    for item, following in zip(items, [*items[1:], {}], strict=True):
        name, kind = item.get("id", ""), item["type"]
        if kind == "reasoning":
            thoughts.add(name)
            if not (content := item.get("encrypted_content")):
                refuse(
                    f"Item with id '{name}' not found. Items are not persisted when `store` is set to false.",
                    "input",
                    status=404,
                )
            if signed_facts("openai", content) != [name]:  # openai/codex#8145
                refuse(
                    f"The encrypted content {content[:4]}...{content[-4:]} could not be verified.",
                    code="invalid_encrypted_content",
                )
            # The OpenAI Agents SDK's docs, on `reasoning_item_id_policy`
            if following.get("type") not in ("function_call", "reasoning") and following.get("role") != "assistant":
                refuse(f"Item '{name}' of type 'reasoning' was provided without its required following item.", "input")
        elif (found := re.fullmatch(r"(?:fc|msg)_\w{12}(\w{12})", name)) and f"rs_{found[1]}" not in thoughts:
            refuse(
                f"Item '{name}' of type '{kind}' was provided without its required 'reasoning' item: 'rs_{found[1]}'.",
                "input",
            )


def images(request):
    """guides/images-vision#image-input-requirements. The words for its limits on bytes and on the count are ours."""
    urls = [part.get("image_url") or "" for _, _, part in _parts(request.json) if part["type"] == "input_image"]
    inline = [url.partition(",")[2] for url in urls if url.startswith("data:")]
    if sum(map(len, inline)) * 3 / 4 > 50 * MB:
        refuse("Total image size exceeds the allowed limit of 50MB.", "input", status=413)
    if len(urls) > 1500:
        refuse("Exceeded maximum number of images (1500) allowed in the request.", "input")
    for data in inline:
        picture, kinds = picture_in(data), ["image/jpeg", "image/png", "image/gif", "image/webp"]
        if not picture or picture.media_type not in kinds or (picture.animated and picture.media_type == "image/gif"):
            refuse(
                "The image data you provided does not represent a valid image. Please check your input and try again "
                f"with one of the supported image formats: {kinds}.",
                "input",
                "invalid_value",
            )
        if len(data) * 3 / 4 > 20 * MB:
            refuse("The image you provided exceeds the limit of 20 MB.", "input", "invalid_value")
        if (patches := math.ceil(picture.width / 32) * math.ceil(picture.height / 32)) > 30_000:
            refuse(f"The image you provided requires {patches} patches after processing, exceeding the limit of 30000.")


RULES = (parameters, tools, item_types, calls, reasoning, images)
