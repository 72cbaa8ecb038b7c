"""The graph's state: the conversation, which each step adds to."""

from operator import attrgetter
from typing import Annotated, Any, Required, cast

from deepagents.graph import DeepAgentState
from langchain_core.messages import AnyMessage, RemoveMessage, convert_to_messages
from langgraph.channels.delta import DeltaChannel
from langgraph.graph.message import REMOVE_ALL_MESSAGES

_ID = attrgetter("id")


def add_messages(state: list[AnyMessage] | None, writes: Any) -> list[AnyMessage]:
    """A message takes the place of one with the same id. An append, as most are, needs no index."""
    new = convert_to_messages(each for write in writes for each in (write if isinstance(write, list) else [write]))
    ids = {each.id for each in new if not isinstance(each, RemoveMessage)}
    if len(ids) == len(new) and ids.isdisjoint(map(_ID, state or ())):
        return [*(state or ()), *cast("list[AnyMessage]", new)]
    by_id: dict[object, Any] = {}
    for each in [*(state or ()), *new]:
        if not isinstance(each, RemoveMessage):
            by_id[each.id or object()] = each
        elif each.id == REMOVE_ALL_MESSAGES:
            by_id.clear()
        else:
            by_id.pop(each.id, None)
    return list(by_id.values())


class State(DeepAgentState):
    # Deep Agents saves the whole conversation again every 50 updates, which makes a long one grow quadratically.
    messages: Required[Annotated[list[AnyMessage], DeltaChannel(add_messages, snapshot_frequency=2000)]]
