"""Our middleware. Each wraps a call: a `before_` or `after_` hook would add a graph node to every step."""
