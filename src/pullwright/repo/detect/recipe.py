"""What one ecosystem contributes."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Recipe:
    setup: str = ""  # safe to repeat, and to join to another with &&
    checks: dict[str, str] = field(default_factory=dict)
