"""Tools that run on the host, with the operator's credentials. Start reading at `extension.py`."""
