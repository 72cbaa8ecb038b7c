"""What the live suite asks of a model."""

from tests.projects import CALC

ANIMAL = "otter"
NOTES = "".join(f"Day {day}: the weather was mild, and nothing happened at the river.\n" for day in range(1, 90))
# With this in it, the system prompt is long enough for every provider to cache.
GUIDE = "# Releases\n\n" + "".join(f"- Release 0.{each} changed nothing that matters now.\n" for each in range(1, 150))
PROJECT = CALC | {"AGENTS.md": GUIDE, "notes.txt": f"{NOTES}Day 90: we saw an {ANIMAL}.\n"}

FIX = "add() in calc.py subtracts. Make it add, with a test."
FOLLOW_UP = "Also add negate(a) to calc.py, with a test."
READ = "Read the whole of notes.txt with read_file, and tell me which animal it names. Change no file."
RECALL = "Which animal was that? Change no file."
COUNT = "Run `wc -l notes.txt` and tell me the figure. Change no file."
RECALL_BOTH = "Repeat the animal and the figure. Change no file."
