"""The operator's module proxy."""

from pullwright.sandboxes.egress.mirrors import Mirrors, Operator, urls_in


class GoMirrors(Mirrors):
    def __init__(self, operator: Operator) -> None:
        super().__init__(operator)
        self.variables = operator.variables({"GOPROXY": urls_in(operator.environ.get("GOPROXY", ""))[:1]})
