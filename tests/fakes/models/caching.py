"""A model of the vendors' prompt caches. Each protocol's `prompt` gives its own rules. No entry expires."""

import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class Prompt:
    model: str
    blocks: Sequence[str]  # in the order in which the model reads them
    breakpoints: Sequence[int]  # the blocks at whose end a prefix is stored
    least_tokens: int  # A shorter prefix is not stored.
    look_back: int | None = None  # how many blocks, from a breakpoint back, are searched for a stored prefix


@dataclass(frozen=True)
class Use:
    input_bytes: int
    cached_bytes: int  # read from the cache
    written_bytes: int

    @property
    def tokens(self):
        return tuple(each // BYTES_PER_TOKEN for each in (self.input_bytes, self.cached_bytes, self.written_bytes))


FIXED = Use(1000 * BYTES_PER_TOKEN, 400 * BYTES_PER_TOKEN, 0)  # what is reported while no cache is modelled


class PromptCache:
    def __init__(self):
        self.uses = []  # one for each request that got a reply
        self._stored = set()

    @property
    def share(self):
        """Of all input bytes, those that lay in a cached prefix."""
        return sum(each.cached_bytes for each in self.uses) / sum(each.input_bytes for each in self.uses)

    def use(self, prompt):
        running, prefixes = hashlib.sha256(prompt.model.encode()), []
        for block in prompt.blocks:
            running.update(block.encode())
            prefixes.append(running.digest())
        sizes = list(itertools.accumulate(map(len, prompt.blocks)))
        if prompt.look_back:
            searched = {at for end in prompt.breakpoints for at in range(max(0, end + 1 - prompt.look_back), end + 1)}
        else:
            searched = range(max(prompt.breakpoints, default=-1) + 1)
        cached = max((sizes[at] for at in searched if prefixes[at] in self._stored), default=0)
        ends = [end for end in prompt.breakpoints if sizes[end] >= prompt.least_tokens * BYTES_PER_TOKEN]
        self._stored.update(prefixes[end] for end in ends)
        self.uses.append(use := Use(sizes[-1], cached, max([cached, *(sizes[end] for end in ends)]) - cached))
        return use


def use_of(request):
    return request.notes.get("cache", FIXED)
