"""Runs a task from Python, with a plan that the program accepts if it is short."""

import sys

import pullwright

result = pullwright.run("add() subtracts; make it add", sys.argv[1], plan=True)
if result.status == "waiting" and len(result.summary) < 2000:
    result = pullwright.approve(result.thread)
print(result.status, result.branch, result.checks)
