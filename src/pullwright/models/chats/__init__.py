"""LangChain's chat models, with what a long run needs added through their public methods.

Importing one takes seconds, so a provider does it only in `build`.
"""
