"""Makes a conversation valid for the model that gets it. The saved conversation is never changed.

Each reply is stamped with its model, and with a digest of all that the model was sent. Its reasoning goes back only to
that model, and to Claude only while the digest still holds. So a compaction, another model or a withdrawn tool costs
the earlier reasoning once, and the conversation then grows from its new form.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, ToolMessage

from pullwright.models.contents import Block, Contents, blocks_of, holding, text
from pullwright.models.model import Model

MOST_IMAGES = 40
MOST_IMAGE_BYTES = 16 << 20  # as base64. Bedrock and Gemini take requests of 20 MB.
BARE_LENGTH = 200  # of a message of ours, in the last repair
_STAMP = "pullwright"
_NO_RESULT = "This call has no result. It may or may not have run."
_RESULT_REFUSED = "[This result was left out, since the model's provider refused it. Ask for less, or in another way.]"
_STEPS_REFUSED = "Your earlier steps were left out, since the model's provider refused them. Your files are unchanged."
_CONTEXT_REFUSED = "[The rest of this message was left out, since the model's provider refused the conversation.]"


class Repair(IntEnum):
    """What is left out of a conversation that the provider has refused. The smallest loss comes first."""

    NONE = 0
    REASONING = 1
    IMAGES = 2
    LATEST_RESULTS = 3
    EARLIER_STEPS = 4
    CONTEXT = 5  # The steps, and what we added to people's words, such as a summary or a check's log.


@dataclass(frozen=True)
class Fitted:
    messages: list[AnyMessage]
    model: str
    digest: str
    repair: Repair

    def stamp(self, reply: AIMessage) -> None:
        """It is saved with the reply, so a repair holds after a crash too."""
        reply.response_metadata[_STAMP] = {"model": self.model, "sent": self.digest}
        if self.repair:
            reply.response_metadata[_STAMP]["repair"] = int(self.repair)


@dataclass
class _Step:
    """A reply, and what came before the next. The first step has no reply."""

    reply: Contents | None = None
    results: list[Contents] = field(default_factory=list)
    remarks: list[Contents] = field(default_factory=list)
    repairs: frozenset[Repair] = frozenset()  # of all later calls
    next_repair: Repair = Repair.NONE  # of the call that followed it

    @property
    def stamp(self) -> dict[str, object]:
        return self.reply.message.response_metadata.get(_STAMP, {}) if self.reply else {}


class History:
    def __init__(self) -> None:
        self._contents: dict[int, Contents] = {}

    def has_new_media(self, messages: Sequence[AnyMessage]) -> bool:
        """Whether `fit` may have to scale an image, which takes too long for an event loop."""
        new = (each for each in messages if id(each) not in self._contents)
        return any(each.type != "ai" and not isinstance(each.content, str) for each in new)

    def fit(self, model: Model, opening: str, messages: Sequence[AnyMessage], repair: Repair = Repair.NONE) -> Fitted:
        """`opening` stands for the system prompt and the tools."""
        known = self._contents
        self._contents = contents = {id(each): known.get(id(each)) or Contents(each) for each in messages}
        writer = _Writer(model, opening)
        steps = _steps([contents[id(each)] for each in messages])
        _note_repairs(steps, writer.name, repair)
        writer.write(steps)
        sent = list(_alternating(writer.sent)) if model.protocol == "completions" else writer.sent
        return Fitted(sent, writer.name, writer.digest, repair)


def repair_of(reply: BaseMessage) -> Repair:
    """The one that its own call needed."""
    return Repair(reply.response_metadata.get(_STAMP, {}).get("repair", 0))


def _steps(contents: Sequence[Contents]) -> list[_Step]:
    steps = [_Step()]
    for each in contents:
        if each.message.type == "ai":
            steps.append(_Step(each))
        else:
            (steps[-1].results if each.message.type == "tool" else steps[-1].remarks).append(each)
    for step in steps:  # A conversation that is loaded again may have them in another order.
        step.results = [each for each in _results(step) if each] if len(step.results) > 1 else step.results
    return steps


def _results(step: _Step) -> list[Contents | None]:
    """One for each call."""
    calls = step.reply.message.tool_calls if step.reply and isinstance(step.reply.message, AIMessage) else []
    by_call = {each.message.tool_call_id: each for each in step.results if isinstance(each.message, ToolMessage)}
    return [by_call.get(call["id"] or "") for call in calls]


def _note_repairs(steps: Sequence[_Step], model: str, repair: Repair) -> None:
    """A repair holds for all that came before it, as long as the same model is called."""
    repairs = frozenset[Repair]()
    for step in reversed(steps):
        repairs = repairs | {repair} if repair else repairs
        step.repairs, step.next_repair = repairs, repair
        repair = repair_of(step.reply.message) if step.reply and step.stamp.get("model") == model else Repair.NONE


def _images_to_leave_out(steps: Sequence[_Step]) -> int:
    """The oldest go in large batches, since each change there spoils the reasoning and the cache after it."""
    sizes, gone = list[int](), 0
    for step in steps:
        seen = len(sizes)
        sizes += [size for each in (*step.results, *step.remarks) for size in each.media]
        if len(sizes) > seen and _exceeds(sizes[gone:], 1):
            while _exceeds(sizes[gone:], 0.5 if gone < seen else 1):
                gone += 1
    return gone


def _exceeds(sizes: Sequence[int], share: float) -> bool:
    return len(sizes) > MOST_IMAGES * share or sum(sizes) > MOST_IMAGE_BYTES * share


class _Writer:
    def __init__(self, model: Model, opening: str) -> None:
        self.name, self._sees_images = f"{model.name} {model.protocol}", model.sees_images
        self._is_claude = model.protocol == "messages" or "claude" in model.name.model.lower()
        self._hash = hashlib.sha256(opening.encode(errors="replace"))
        self.sent: list[AnyMessage] = []
        self._too_many = 0

    @property
    def digest(self) -> str:
        """Short, since every reply is saved with one."""
        return self._hash.hexdigest()[:12]

    def write(self, steps: Sequence[_Step]) -> None:
        self._too_many = _images_to_leave_out(steps)
        for step in steps:
            if step.reply and max(step.repairs, default=Repair.NONE) < Repair.EARLIER_STEPS:
                self._exchange(step, step.reply)
            elif step.reply and step.next_repair >= Repair.EARLIER_STEPS:
                self._add(HumanMessage(_STEPS_REFUSED), _STEPS_REFUSED.encode())
            for remark in step.remarks:
                if Repair.CONTEXT not in step.repairs:
                    self._add(*self._shown(remark, step))
                elif words := remark.bare(BARE_LENGTH if step.reply else None):
                    self._add(*self._bare(remark, words))

    def _bare(self, remark: Contents, words: str) -> tuple[AnyMessage, bytes]:
        if words == remark.message.text.strip() and not remark.media:
            return remark.whole, remark.digest
        words = f"{words}\n\n{_CONTEXT_REFUSED}"
        return HumanMessage(words), words.encode()

    def _exchange(self, step: _Step, reply: Contents) -> None:
        is_own = self._keeps_reasoning(step, reply)
        message = reply.message if is_own else reply.portable
        assert isinstance(message, AIMessage)
        self._add(message, reply.digest + bytes([is_own]))
        for call, result in zip(message.tool_calls, _results(step), strict=True):
            if result and step.next_repair != Repair.LATEST_RESULTS:
                shown, digest = self._shown(result, step)
            else:
                words = _RESULT_REFUSED if result else _NO_RESULT
                shown, digest = ToolMessage(words, tool_call_id="", status="error"), words.encode()
            named = {"tool_call_id": call["id"], "name": call["name"]}
            self._add(shown if is_own and shown.name == call["name"] else shown.model_copy(update=named), digest)

    def _keeps_reasoning(self, step: _Step, reply: Contents) -> bool:
        if Repair.REASONING in step.repairs or step.stamp.get("model") != self.name:
            return False
        is_bound = self._is_claude or "thinking_blocks" in reply.message.additional_kwargs  # as a gateway passes on
        return not is_bound or step.stamp["sent"] == self.digest

    def _shown(self, contents: Contents, step: _Step) -> tuple[AnyMessage, bytes]:
        if not (count := len(contents.media)):
            return contents.whole, contents.digest
        too_many = min(self._too_many, count)
        self._too_many -= too_many
        if not self._sees_images:
            why = "you cannot be shown images"
        elif step.repairs & {Repair.IMAGES, Repair.EARLIER_STEPS}:
            why = "the model's provider refused it"
        elif too_many:
            why, count = "newer ones need the room", too_many
        else:
            return contents.whole, contents.digest
        return contents.without_media(count, why), contents.digest + f"{count} {why}".encode()

    def _add(self, message: AnyMessage, digest: bytes) -> None:
        self.sent.append(message)
        self._hash.update(digest)


def _alternating(messages: Sequence[AnyMessage]) -> Iterator[AnyMessage]:
    """Chat Completions takes no image in a result, and many chat templates want a reply before each user message."""
    waiting: list[Block] = []
    after_result = False
    for message in [*messages, None]:
        if message is None or message.type == "ai":
            if waiting:
                yield from [AIMessage("Noted.")] * after_result
                yield holding(HumanMessage(""), waiting)
            yield from filter(None, [message])
            waiting, after_result = [], False
        elif message.type == "tool":
            images = [each for each in blocks_of(message) if each["type"] != "text"]
            words = [each if each["type"] == "text" else text("[The image follows.]") for each in blocks_of(message)]
            yield holding(message, words) if images else message
            waiting, after_result = waiting + images, True
        else:
            waiting += blocks_of(message)
