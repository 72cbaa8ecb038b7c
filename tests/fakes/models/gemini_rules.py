"""What Google's Gemini API refuses.

A source is a page below ai.google.dev/gemini-api/docs, the SDK's types, or a public report of the error. Google
publishes few errors' words, so they are those that users have reported.
"""

import base64
import functools
import itertools
import re

from tests.fakes.models.common import MB, Refused, picture_in, signed_facts, subschemas

# thought-signatures#faqs: for calls that Gemini did not make. Clients send the words as they are, or encoded.
_WORDS = ("skip_thought_signature_validator", "context_engineering_is_the_way_to_go")
UNCHECKED = {form for words in _WORDS for form in (words.encode(), base64.urlsafe_b64decode(words))}


def refuse(message):
    raise Refused({"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}, 400)


def model_of(request):
    return request.path.rpartition("/")[2].partition(":")[0]


def version_of(request):
    """A name without one is taken for the default's."""
    found = re.match(r"gemini-(\d)(?:\.(\d))?", model_of(request))
    return (int(found[1]), int(found[2] or 0)) if found else (3, 1)


@functools.cache
def _schema():
    from google.genai import types
    from pydantic import BaseModel

    class GenerateContentRequest(BaseModel):
        model_config = types.Content.model_config

        contents: tuple[types.Content, ...] = ()
        system_instruction: types.Content | None = None
        tools: tuple[types.Tool, ...] = ()
        tool_config: types.ToolConfig | None = None
        safety_settings: tuple[types.SafetySetting, ...] = ()
        generation_config: types.GenerationConfig | None = None

    return GenerateContentRequest


def parsed(request):
    """By the SDK's types, which take a field's name in either spelling, as the API does."""
    from pydantic import ValidationError

    if "parsed" not in request.notes:
        try:
            request.notes["parsed"] = _schema().model_validate_json(request.body)
        except ValidationError as invalid:
            *place, name = (fault := invalid.errors()[0])["loc"]
            where = ".".join(map(str, place))
            if fault["type"] == "extra_forbidden":
                refuse(f"Invalid JSON payload received. Unknown name \"{name}\" at '{where}': Cannot find field.")
            refuse(f"Invalid value at '{where}.{name}'")
    return request.notes["parsed"]


def _calls(content):
    return [part for part in content.parts if part.function_call]


def _results(content):
    return [part.function_response for part in content.parts if part.function_response]


def size(request):
    """image-understanding#inline-image. file-input-methods allows 100 MB, and this is the lower figure."""
    if len(request.body) > 20 * MB:
        refuse(f"Request payload size exceeds the limit: {20 * MB} bytes.")


def parameters(request):
    """thinking#thinking-levels"""
    thinking = (config := parsed(request).generation_config) and config.thinking_config
    if not (level := thinking and thinking.thinking_level and thinking.thinking_level.upper()):
        return
    if version_of(request) < (3, 0):
        refuse("Thinking level is not supported for this model.")
    levels = ["LOW", "HIGH"] + (["MINIMAL", "MEDIUM"] if "flash" in model_of(request) else [])
    if level not in levels + (["MEDIUM"] if version_of(request) >= (3, 1) else []):
        refuse(f"Thinking level {level} is not supported for this model. Please retry with other thinking level.")


def tools(request):
    """The SDK's `FunctionDeclaration` and `Schema`."""
    names = set()
    for at, function in enumerate(each for tool in parsed(request).tools for each in tool.function_declarations or ()):
        place = f"* GenerateContentRequest.tools[0].function_declarations[{at}]"
        if not re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}", function.name):
            refuse(f"{place}.name: Invalid function name. Must start with a letter or an underscore.")
        if function.name in names:
            refuse(f"Duplicate function declaration found: {function.name}")
        names.add(function.name)
        schema = function.parameters.model_dump(by_alias=True, exclude_none=True) if function.parameters else {}
        if any(each.get("type") == "ARRAY" and "items" not in each for each in subschemas(schema)):
            refuse(f"{place}.parameters.properties.items: missing field.")


def nothing_empty(request):
    """The SDK's `Content` and `Part`."""
    if not parsed(request).contents:
        refuse("* GenerateContentRequest.contents: contents is not specified")
    for at, content in enumerate(parsed(request).contents):
        if content.role not in ("user", "model"):
            refuse("Please use a valid role: user, model.")
        if not content.parts:
            refuse(f"* GenerateContentRequest.contents[{at}].parts: contents.parts must not be empty.")
        if any(part.model_fields_set <= {"thought", "thought_signature"} for part in content.parts):
            refuse(
                f"* GenerateContentRequest.contents[{at}].parts: "
                "required oneof field 'data' must have one initialized field"
            )


def calls(request):
    """google-gemini/gemini-cli#26956, #14183 and #17208"""
    contents = parsed(request).contents
    for before, content in zip([None, *contents], [*contents, None], strict=True):
        asked, results = _calls(before) if before else [], _results(content) if content else []
        if content and _calls(content) and not (before and before.role == "user"):
            refuse(
                "Please ensure that function call turn comes immediately after a user turn "
                "or after a function response turn."
            )
        if results and not asked:
            refuse("Please ensure that function response turn comes immediately after a function call turn.")
        if len(asked) != len(results):
            refuse(
                "Please ensure that the number of function response parts is equal to the number of function call "
                "parts of the function call turn."
            )


def _facts(part):
    return part.thought_signature and signed_facts("google", base64.b64encode(part.thought_signature).decode())


def signatures(request):
    """thought-signatures: since the user last spoke, each step's first call must have its signature."""
    contents = parsed(request).contents
    start = max((at for at, each in enumerate(contents) if each.role == "user" and not _results(each)), default=0)
    for at, content in enumerate(contents):
        if any(part.thought_signature not in (None, *UNCHECKED) and not _facts(part) for part in content.parts):
            refuse("Corrupted thought signature.")
        for first in _calls(content)[:1]:
            if at > start and not first.thought_signature and version_of(request) >= (3, 0):
                refuse(
                    "Function call is missing a thought_signature in functionCall parts. This is required for tools to "
                    "work correctly, and missing thought_signature may lead to degraded model performance. Additional "
                    f"data, function call `default_api:{first.function_call.name}` , position {at + 1}."
                )


def images(request):
    """image-understanding#supported-formats, which has no GIF"""
    parts = [part for content in parsed(request).contents for part in content.parts]
    parts += [inner for part in parts if part.function_response for inner in part.function_response.parts or ()]
    for blob in (part.inline_data for part in parts if part.inline_data):
        if blob.mime_type not in ("image/png", "image/jpeg", "image/webp", "image/heic", "image/heif"):
            refuse(f"Unsupported MIME type: {blob.mime_type}")
        if not picture_in(blob.data):
            refuse(
                "Unable to process input image. Please retry or report in https://developers.generativeai.google/guide/troubleshooting"
            )


def ids_match(request):
    """whats-new-gemini-3.5, "strict response matching": a mismatch gets no error, and mostly an empty reply."""
    contents = parsed(request).contents
    for before, content in itertools.pairwise(contents):
        asked = {(part.function_call.id, part.function_call.name) for part in _calls(before)}
        given = {facts[0] for part in _calls(before) if (facts := _facts(part)) and facts[0]}
        answered = {(each.id, each.name) for each in _results(content)}
        if asked != answered or not given <= {call for call, _ in answered}:
            return False
    return True


RULES = (size, parameters, tools, nothing_empty, calls, signatures, images)
