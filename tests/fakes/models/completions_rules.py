"""What servers of Chat Completions refuse. OpenAI's rules hold for all, and each vendor adds its own.

"The reference" is platform.openai.com/docs/api-reference/chat/create, as the types in `openai.types.chat` repeat it.
"""

import hashlib
import itertools
import json
import re

_VENDORS = {  # by the model's name; the first that fits
    "llama.cpp": r".*\.gguf",
    "ollama": r"[^/]*:.*",
    "openrouter": r"(anthropic|google|openai|deepseek|moonshotai)/.*",
    "vllm": r".*/.*",
    "deepseek": r"deepseek-.*",
    "kimi": r"kimi-.*",
    "gemini": r"gemini-.*",
    "mistral": r"(mistral|devstral|codestral|magistral)-.*",
    "litellm": r"claude-.*",
    "openai": r"gpt-.*",
}
_FIELDS = {
    "system": {"role", "content"},
    "user": {"role", "content"},
    "assistant": {"role", "content", "tool_calls", "prefix"},
    "tool": {"role", "content", "tool_call_id", "name"},
}


def vendor_of(model):
    return next((vendor for vendor, names in _VENDORS.items() if re.fullmatch(names, model)), None)


def signature(model, signed):
    return hashlib.sha256(f"{model} {signed}".encode()).hexdigest()[:24]


def fault(asked):
    """The status and the words of the first refusal, or None."""
    own = _OWN_RULES.get(vendor_of(asked["model"]), ())
    faults = (each for rule in (_parameters, _contents, _calls, *own) for each in rule(asked))
    return next((each if isinstance(each, tuple) else (400, each) for each in faults), None)


def _replies(asked):
    return [(index, each) for index, each in enumerate(asked["messages"]) if each["role"] == "assistant"]


def _parts(message):
    return message["content"] if isinstance(message.get("content"), list) else []


def _parameters(asked):
    """The reference."""
    for name in ("messages", "tools"):
        if asked.get(name) == []:
            yield f"Invalid '{name}': empty array. Expected an array with minimum length 1."
    if "stream_options" in asked and not asked.get("stream"):
        yield "The 'stream_options' parameter is only allowed when 'stream' is enabled."
    if "tool_choice" in asked and not asked.get("tools"):
        yield "'tool_choice' is only allowed when 'tools' are specified."
    if not 0 <= (asked.get("temperature") or 0) <= 2:
        yield "Invalid 'temperature': expected a value from 0 to 2."
    for index, tool in enumerate(asked.get("tools") or ()):
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", tool["function"]["name"]):
            yield f"Invalid 'tools[{index}].function.name': string does not match pattern."


def _contents(asked):
    """The reference: the roles, the parts that each may hold, and that only a reply with calls may lack content."""
    for index, message in enumerate(asked["messages"]):
        role = message["role"]
        if role not in (*_FIELDS, "developer"):
            yield f"Invalid value: '{role}', at 'messages[{index}].role'."
        if message.get("content") is None and not message.get("tool_calls"):
            yield f"Invalid value for 'messages[{index}].content': expected a string, got null."
        for name in ("content", "tool_calls"):
            if message.get(name) == []:
                yield f"Invalid 'messages[{index}].{name}': empty array. Expected an array with minimum length 1."
        for part in _parts(message):
            if part["type"] not in ("text", "image_url", "input_audio", "file", "refusal"):
                yield f"Invalid value: '{part['type']}', at 'messages[{index}].content'."
            if part["type"] == "image_url" and role != "user":
                yield f"Invalid 'messages[{index}]'. Image URLs are only allowed for messages with role 'user'."
            # platform.openai.com/docs/guides/images-vision
            if part["type"] == "image_url" and not re.match(
                r"https?://|data:image/(png|jpeg|webp|gif);base64,.", part["image_url"]["url"]
            ):
                yield "You uploaded an unsupported image."


def _calls(asked):
    """Each call is answered once, straight away (platform.openai.com/docs/guides/function-calling)."""
    waiting = []
    for message in (*asked["messages"], {"role": "the end"}):
        if message["role"] == "tool":
            if message.get("tool_call_id") not in waiting:
                yield "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'."
                return
            waiting.remove(message["tool_call_id"])
            continue
        if waiting:
            yield (
                "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
                f"'tool_call_id'. The following tool_call_ids did not have response messages: {waiting}"
            )
        waiting = [call.get("id") for call in message.get("tool_calls") or ()]
        if not all(waiting) or len(set(waiting)) < len(waiting):
            yield "Invalid 'tool_calls': each needs an id of its own."
        if any(not isinstance(call["function"]["arguments"], str) for call in message.get("tool_calls") or ()):
            yield "Invalid type for 'function.arguments': expected a string."


def _openai(asked):
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

    for name in asked.keys() - CompletionCreateParamsStreaming.__annotations__.keys():
        yield f"Unknown parameter: '{name}'."
    # The reference, on `max_tokens`: reasoning models do not take it.
    if "max_tokens" in asked and re.match(r"gpt-[5-9]", asked["model"]):
        yield "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
    for index, reply in _replies(asked):
        if any(len(call["id"]) > 40 for call in reply.get("tool_calls") or ()):  # vercel/ai#5171
            yield f"Invalid 'messages[{index}].tool_calls[0].id': string too long. Expected maximum length 40."


def _deepseek(asked):
    """api-docs.deepseek.com/guides/thinking_mode. An empty one will not do: NousResearch/hermes-agent#18263."""
    if asked.get("tools") and not all(reply.get("reasoning_content") for _, reply in _replies(asked)):
        yield "The `reasoning_content` in the thinking mode must be passed back to the API."


def _kimi(asked):
    """anomalyco/opencode#10996."""
    for index, reply in _replies(asked):
        if reply.get("tool_calls") and not reply.get("reasoning_content"):
            yield f"reasoning_content is missing in assistant tool call message at index {index}"


def _gemini(asked):
    """ai.google.dev/gemini-api/docs/thought-signatures: each step of the current turn has its first call signed."""
    turn = itertools.takewhile(lambda message: message["role"] != "user", reversed(asked["messages"]))
    for call in (message["tool_calls"][0] for message in turn if message.get("tool_calls")):
        given = call.get("extra_content", {}).get("google", {}).get("thought_signature")
        if not given:
            yield "Function call is missing a thought_signature in functionCall parts."
        if given not in (signature(asked["model"], call["function"]["name"]), "skip_thought_signature_validator"):
            yield "Corrupted thought signature."


def _signed_blocks(asked):
    """A gateway passes them on to the vendor, who checks each block whole (agno-agi/agno#8794)."""
    for index, reply in _replies(asked):
        for block in (*(reply.get("reasoning_details") or ()), *(reply.get("thinking_blocks") or ())):
            if block.get("signature") != signature(asked["model"], block.get("text") or block.get("thinking")):
                yield f"messages.{index}.content.0: Invalid `signature` in `thinking` block"


def _gemini_by_openrouter(asked):
    """Gemini 3 wants its signatures back, in either form (LibreChat-AI/agents#37)."""
    turn = itertools.takewhile(lambda message: message["role"] != "user", reversed(asked["messages"]))
    for reply in (message for message in turn if message.get("tool_calls")):
        is_signed = reply.get("reasoning_details") or reply["tool_calls"][0].get("extra_content")
        if asked["model"].startswith("google/gemini-3") and not is_signed:
            yield "Gemini models require OpenRouter reasoning details to be preserved in each request."


def _mistral_fields(asked):
    """Unknown fields: Gitlawb/openclaude#739, charmbracelet/crush#1590."""
    unknown = [["body", name] for name in ("store", "max_completion_tokens", "user") if name in asked]
    # It was refused in 2025 (dnakov/anon-kode#53). Nothing says so of later models.
    if "stream_options" in asked and re.search(r"-2[45]\d\d$", asked["model"]):
        unknown.append(["body", "stream_options", "include_usage"])
    for index, message in enumerate(asked["messages"]):
        names = message.keys() - _FIELDS.get(message["role"], set())
        unknown += [["body", "messages", index, message["role"], name] for name in names]
    for where in unknown:
        yield 422, json.dumps({"type": "extra_forbidden", "loc": where, "msg": "Extra inputs are not permitted"})


def _mistral_order(asked):
    """mistralai/mistral-common, protocol/instruct/validator.py; aaif-goose/goose#5998; anomalyco/opencode#1680."""
    roles = [message["role"] for message in asked["messages"]]
    for before, role in itertools.pairwise(roles):
        if (before, role) in (("tool", "user"), ("tool", "system"), ("assistant", "system")):
            yield f"Unexpected role '{role}' after role '{before}'"
    if roles[-1] not in ("user", "tool"):
        yield f"Expected last role User or Tool for serving but got {roles[-1]}"
    for _, reply in _replies(asked):
        if not (reply.get("content") or reply.get("tool_calls")):
            yield "Assistant message must have either content or tool_calls, but not none."
        for call in reply.get("tool_calls") or ():
            if not re.fullmatch(r"[a-zA-Z0-9]{9}", call["id"]):
                yield f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9."


def _parsed_arguments(asked):
    """They parse each call for the chat template (Ollama's openai/openai.go; vLLM's entrypoints/chat_utils.py)."""
    for _, reply in _replies(asked):
        for call in reply.get("tool_calls") or ():
            try:
                json.loads(call["function"]["arguments"])
            except ValueError:
                yield "invalid tool call arguments"


def _llama_cpp(asked):
    """Seen with b9222, and a model that has no projector for images."""
    if [message["role"] for message in asked["messages"][-2:]] == ["assistant"] * 2:
        yield "Cannot have 2 or more assistant messages at the end of the list."
    if any(part["type"] == "image_url" for message in asked["messages"] for part in _parts(message)):
        yield 500, "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"


def _ollama(asked):
    """Its openai/openai.go."""
    if asked.get("reasoning_effort") not in (None, "none", "minimal", "low", "medium", "high", "xhigh", "ultra", "max"):
        yield "invalid reasoning value"
    for part in (part for message in asked["messages"] for part in _parts(message)):
        if part["type"] == "image_url" and not re.match(r"data:image/(png|jpeg|webp);", part["image_url"]["url"]):
            yield "invalid image input"


def _vllm(asked):
    """A server that was started without its parser, which a name that ends so stands for (QwenLM/Qwen-Agent#344)."""
    if asked.get("tools") and asked["model"].endswith("-no-parser") and asked.get("tool_choice", "auto") == "auto":
        yield '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'


_OWN_RULES = {
    "openai": [_openai],
    "deepseek": [_deepseek],
    "kimi": [_kimi],
    "gemini": [_gemini],
    "openrouter": [_signed_blocks, _gemini_by_openrouter],
    "litellm": [_signed_blocks],
    "mistral": [_mistral_fields, _mistral_order],
    "llama.cpp": [_llama_cpp],
    "ollama": [_parsed_arguments, _ollama],
    "vllm": [_parsed_arguments, _vllm],
}
