"""What a reply says of the model's progress. It is for whoever watches, and never for a commit or an answer."""

from langchain_core.messages import AIMessage


def progress_of(reply: AIMessage) -> str:
    """Its text. Some models only think between calls, and then it is the last of what they let us see of that."""
    if reply.text.strip():
        return reply.text
    return next((text for _, text in reversed(reasoning_in(reply)) if text.strip()), "")


def reasoning_in(message: AIMessage) -> list[tuple[object, str]]:
    """Each passage of reasoning, after an index that all its streamed pieces share."""
    blocks = [block for block in message.content_blocks if block["type"] == "reasoning"]
    if passages := [(block.get("index"), block.get("reasoning") or "") for block in blocks]:
        return list(passages)
    fields = map(message.additional_kwargs.get, ("reasoning_content", "reasoning", "think"))  # Chat Completions
    return [(None, text) for text in fields if isinstance(text, str)]
