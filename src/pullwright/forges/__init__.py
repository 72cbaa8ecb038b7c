"""Where repositories live and changes are published. `base.py` is the interface."""
