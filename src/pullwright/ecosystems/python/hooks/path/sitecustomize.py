"""Loads the hooks, and then gives way to the sitecustomize that Python would have found without us."""

import sys

__import__("pullwright_hooks")
del sys.modules["sitecustomize"]
__import__("sitecustomize")  # Python expects an ImportError when there is none.
