"""Every error that a person may see. Each message names the cause and, where there is one, the fix.

PullwrightError         the run fails (exit 1)
    UsageError          wrong usage or settings (exit 2)
    SandboxError        a sandbox could not start, or died
    GitError            git on the host failed
    ForgeError          the forge refused or could not be reached
    ModelError          no model gave a usable reply
    LimitReached        the agent was stopped at a limit
        BudgetSpent     the run waits for a person (exit 3)
    Cancelled           a person stopped the run
"""


class PullwrightError(Exception):
    pass


class UsageError(PullwrightError):
    pass


class SandboxError(PullwrightError):
    pass


class GitError(PullwrightError):
    pass


class ForgeError(PullwrightError):
    pass


class ModelError(PullwrightError):
    pass


class LimitReached(PullwrightError):
    pass


class BudgetSpent(LimitReached):
    pass


class Cancelled(PullwrightError):
    pass
