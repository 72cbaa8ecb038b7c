"""An evaluation's figures, and how two of them differ. The terminal, the JSON and the page all show these."""

from collections import Counter
from collections.abc import Iterable
from statistics import median

from pullwright.core.errors import UsageError
from pullwright.core.record import Record
from pullwright.core.text.plain import count, duration
from pullwright.core.threads.thread import Usage
from pullwright.evals.results import Attempt, Results, Setup
from pullwright.evals.statistics import mcnemar, wilson

SIGNIFICANT = 0.05


def dollars(amount: float) -> str:
    """Two cheap models must not both cost $0.00."""
    return f"${amount:.{4 if 0 < amount < 0.1 else 2}f}"


class Rate(Record):
    label: str
    count: int
    of: int
    rate: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def among(cls, label: str, answers: Iterable[bool]) -> "Rate":
        given = list(answers)
        hits, total = sum(given), len(given)
        low, high = wilson(hits, total) if total else (None, None)
        return cls(label=label, count=hits, of=total, rate=hits / total if total else None, low=low, high=high)

    @property
    def text(self) -> str:
        if self.rate is None:
            return "none to count"
        return f"{self.count} of {self.of}, {self.rate:.0%} (95% interval {self.low:.0%} to {self.high:.0%})"


class Report(Record):
    setup: Setup
    rates: dict[str, Rate]
    outcomes: dict[str, int]
    usage: Usage  # of all attempts, graded or not
    cost_per_solved_usd: float | None
    median_seconds: float | None
    attempts: tuple[Attempt, ...]

    @classmethod
    def of(cls, results: Results) -> "Report":
        attempts = [each.model_copy(update={"patch": ""}) for each in results.attempts]
        graded, usage = [each for each in attempts if each.graded], sum((each.usage for each in attempts), Usage())
        kinds = ("solved", "unsolved", "ungraded", "error", "unfinished")
        outcomes = {kind: sum(each.outcome == kind for each in attempts) for kind in kinds}
        times = [each.seconds for each in attempts if each.status and each.seconds]
        return cls(
            setup=results.setup,
            rates=_of_reviews(graded) if results.setup.kind == "review" else _of_runs(graded),
            outcomes=outcomes,
            usage=usage,
            cost_per_solved_usd=usage.cost_usd / outcomes["solved"] if usage.cost_usd and outcomes["solved"] else None,
            median_seconds=median(times) if times else None,
            attempts=tuple(attempts),
        )

    @property
    def facts(self) -> dict[str, str]:
        """The rest, in words."""
        usage, outcomes = self.usage, self.outcomes
        cost = "unknown, as the model has no price" if usage.cost_usd is None else usage.marked(dollars(usage.cost_usd))
        solved = self.setup.kind == "run" and self.cost_per_solved_usd
        each = f", {dollars(solved)} for each solved task" if solved else ""
        left_out = [count(outcomes["error"], "error")] * bool(outcomes["error"])
        left_out += [f"{outcomes[kind]} {kind}" for kind in ("unfinished", "ungraded") if outcomes[kind]]
        ignored = sum(each.ignored_tests for each in self.attempts)
        models = Counter(model for each in self.attempts for model in each.models)
        answered = ", ".join(f"{model} in {count(tasks, 'task')}" for model, tasks in models.most_common())
        silent = sum(
            self.setup.kind == "review" and each.graded and each.status != "reviewed" for each in self.attempts
        )
        facts = {
            "Models that answered": answered * (set(models) != {self.setup.label}),
            "No review given": f"{count(silent, 'change')}, whose defects count as missed" * bool(silent),
            "Not in these rates": ", ".join(left_out),
            "Cost": f"{cost}{each}; {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out" * bool(usage.calls),
            "Time": f"{duration(self.median_seconds)} a task (median)" if self.median_seconds else "",
            "Ignored": f"{count(ignored, 'test')} of PASS_TO_PASS that the true fix fails here" * bool(ignored),
            "Network": "open, so the agent could have fetched a fix" * bool(self.setup.settings.get("--open-network")),
        }
        return {name: text for name, text in facts.items() if text}


def _of_runs(graded: list[Attempt]) -> dict[str, Rate]:
    def solved(attempts: Iterable[Attempt]) -> list[bool]:
        return [each.outcome == "solved" for each in attempts]

    rates = {"solved": Rate.among("Solved", solved(graded))}
    if all(each.status == "replayed" for each in graded) and graded:
        return rates
    verified = solved(each for each in graded if each.status == "verified")
    checked = solved(each for each in graded if each.status == "checked")
    return rates | {
        "verified_wrong": Rate.among("Verified, but wrong", (not each for each in verified)),
        "checked_wrong": Rate.among("Checked, but wrong", (not each for each in checked)),
        "other_solved": Rate.among("Not verified, but right", solved(e for e in graded if e.status != "verified")),
    }


def _of_reviews(graded: list[Attempt]) -> dict[str, Rate]:
    findings = [finding for each in graded for finding in each.findings]
    clean = [each for each in graded if not each.defects and each.status == "reviewed"]
    return {
        "precision": Rate.among("Precision", (each.expected for each in findings)),
        "recall": Rate.among("Recall", (index < each.caught for each in graded for index in range(each.defects))),
        "reproduced_precision": Rate.among("Precision, if reproduced", (e.expected for e in findings if e.reproduced)),
        "false_alarms": Rate.among("Clean, but flagged", (bool(each.findings) for each in clean)),
    }


class Comparison(Record):
    first: Report
    second: Report
    both: tuple[str, ...]  # Each of these four names tasks that the two have graded, by who solved them.
    only_first: tuple[str, ...]
    only_second: tuple[str, ...]
    neither: tuple[str, ...]
    unpaired: tuple[str, ...]
    p_value: float
    settings: dict[str, tuple[object, object]]  # where they differ

    @classmethod
    def of(cls, first: Report, second: Report) -> "Comparison":
        if first.setup.kind != second.setup.kind:
            raise UsageError("One is the reviewer's evaluation, and the other the agent's. Compare two of a kind.")
        one, other = ({each.instance_id: each for each in report.attempts} for report in (first, second))
        shared = (name for name in one if name in other and one[name].of == other[name].of)
        paired = [name for name in shared if one[name].graded and other[name].graded]
        if not paired:
            raise UsageError("The two have graded no task in common. Run both on the same file of tasks.")

        def solved_by(*outcomes: str) -> tuple[str, ...]:
            return tuple(name for name in paired if (one[name].outcome, other[name].outcome) == outcomes)

        only_first, only_second = solved_by("solved", "unsolved"), solved_by("unsolved", "solved")
        was, now = first.setup.settings, second.setup.settings
        return cls(
            first=first,
            second=second,
            both=solved_by("solved", "solved"),
            only_first=only_first,
            only_second=only_second,
            neither=solved_by("unsolved", "unsolved"),
            unpaired=tuple(name for name in one | other if name not in paired),
            p_value=mcnemar(len(only_first), len(only_second)),
            settings={name: (was.get(name), now.get(name)) for name in was | now if was.get(name) != now.get(name)},
        )

    @property
    def conclusion(self) -> str:
        paired = sum(map(len, (self.both, self.only_first, self.only_second, self.neither)))
        lead = len(self.only_second) - len(self.only_first)
        standing = f"{'B' if lead > 0 else 'A'} is ahead by {abs(lead)}" if lead else "A and B are level"
        chance = "Chance is unlikely to explain that" if self.p_value < SIGNIFICANT else "That may be chance"
        test = f"exact McNemar test, p = {self.p_value:.2g}"
        return f"{standing} on {count(paired, 'shared task')}{f'. {chance}' * bool(lead)} ({test})."
