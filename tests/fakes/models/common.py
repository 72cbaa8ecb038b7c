"""What the fakes of all protocols share."""

import json
import uuid


def as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def new_id():
    return uuid.uuid4().hex[:12]
