"""Takes this folder off sys.path and runs start.py. Any version of Python may load this file."""

import os
import sys

HERE = os.path.dirname(__file__)
sys.path[:] = [each for each in sys.path if each != HERE]
if sys.version_info >= (3, 6):
    # A name in angle brackets keeps the code out of the project's coverage.
    with open(os.path.join(HERE, "..", "start.py"), "rb") as file:
        exec(compile(file.read(), "<pullwright>", "exec"), {"__name__": "pullwright", "HOOKS": os.path.dirname(HERE)})
