"""The registry in the operator's settings for npm."""

import re

from pullwright.sandboxes.egress.mirrors import Mirrors, Operator, read, urls_in


class NpmMirrors(Mirrors):
    def __init__(self, operator: Operator) -> None:
        super().__init__(operator)
        found = [operator.environ.get(name, "") for name in ("npm_config_registry", "NPM_CONFIG_REGISTRY")]
        found += re.findall(r"(?m)^[ \t]*registry[ \t]*=(.*)", read(operator.home / ".npmrc"))
        self.variables = operator.variables({"npm_config_registry": urls_in(" ".join(found))[:1]})
