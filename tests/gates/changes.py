"""Changes built from text, with no repository."""

from pullwright.core.change import Change, ChangedFile, Version
from pullwright.core.evidence import DiffSize
from pullwright.core.files import Files
from pullwright.gates.sides import Sides


def edited(path, old, new):
    return ChangedFile(*(None if text is None else Version(path, "100644", "", text.encode()) for text in (old, new)))


def sides_of(*files):
    return Sides(Change("base", "head", files, DiffSize()), {}, Files(frozenset(), {}))
