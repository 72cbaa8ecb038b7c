"""The graph's state: the conversation, which each step adds to."""

from operator import attrgetter
from typing import Annotated, Any, Required

from deepagents._messages_reducer import _messages_delta_reducer
from deepagents.graph import DeepAgentState
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage
from langgraph.channels.delta import DeltaChannel

_PLAIN, _ID = (AIMessage, HumanMessage, ToolMessage), attrgetter("id")


def add_messages(state: list[AnyMessage] | None, writes: Any) -> list[AnyMessage]:
    """Deep Agents' reducer, which builds an index of the conversation four times a step. An append needs none."""
    new = [each for write in writes for each in (write if isinstance(write, list) else [write])]
    if state and all(type(each) in _PLAIN for each in [state[0], *new]):
        ids = {each.id for each in new}
        if len(ids) == len(new) and ids.isdisjoint(map(_ID, state)):
            return state + new
    return _messages_delta_reducer(state, writes)


class State(DeepAgentState):
    # Deep Agents saves the whole conversation again every 50 updates, which makes a long one grow quadratically.
    messages: Required[Annotated[list[AnyMessage], DeltaChannel(add_messages, snapshot_frequency=2000)]]
