"""Asks the operator. With no terminal, answers are read line by line."""

import getpass
import re
import sys


def ask(question: str) -> str:
    print(f"{question} ", end="", flush=True)
    answer = sys.stdin.readline().strip()
    print(end="" if sys.stdin.isatty() else "\n")
    return answer


def confirm(question: str) -> bool:
    return ask(f"{question} [y/N]")[:1].lower() == "y"


def ask_secret(name: str, prefix: str = "") -> str:
    question = f"   {name} (Enter skips it):"
    while True:
        try:
            answer = getpass.getpass(f"{question} ").strip() if sys.stdin.isatty() else ask(question)
        except EOFError:
            return ""
        if not answer or (answer.startswith(prefix) and re.fullmatch(r"[!-~]+", answer)):
            return answer
        print(f"   That is not it: it has no spaces{prefix and f', and starts with {prefix}'}.")
