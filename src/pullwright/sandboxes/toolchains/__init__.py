"""Gives a sandbox on this machine the compilers and interpreters that a repository asks for.

Each language declares its own as a `Tool`. `machine.py` finds those on PATH, which every sandbox gets. When a
repository wants another version, `selection.py` looks among those that `installed.py` lists, has `installing.py`
install one if need be, and puts it on the commands' PATH.
"""
