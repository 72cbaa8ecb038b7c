"""Shares a bill among people. Amounts are in cents."""


def split_bill(total, people):
    if people < 1:
        raise ValueError("a bill needs at least one person")
    return [total // people] * people
