from typing import get_type_hints

from deepagents.graph import DeepAgentState
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from pullwright.agent.state import add_messages

ids, texts = st.sampled_from([None, *"abcdefgh"]), st.sampled_from("xyz")
plain = st.builds(lambda kind, text, name: kind(text, id=name), st.sampled_from([AIMessage, HumanMessage]), texts, ids)
removals = st.sampled_from([RemoveMessage(id="a"), RemoveMessage(id=REMOVE_ALL_MESSAGES)])
messages = st.one_of(plain, plain.map(lambda each: {"role": "user", "content": each.content, "id": each.id}), removals)


@settings(deadline=None)
@given(
    st.none() | st.lists(plain, max_size=3, unique_by=lambda each: each.id),
    st.lists(st.lists(plain, max_size=2) | messages, max_size=3),
)
def test_messages_are_added_as_deep_agents_would(state, writes):
    before = state and list(state)
    theirs = get_type_hints(DeepAgentState, include_extras=True)["messages"].__args__[0].__metadata__[0].reducer
    assert add_messages(state, writes) == theirs(state, writes)
    assert state == before
