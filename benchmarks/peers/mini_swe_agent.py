"""mini-swe-agent with its own prompts: commands on the host, and no trajectory file."""

import sys

from minisweagent.agents.default import DefaultAgent
from minisweagent.config import get_config_from_spec
from minisweagent.environments.local import LocalEnvironment
from minisweagent.models.litellm_model import LitellmModel

config = get_config_from_spec("mini")
model = LitellmModel(model_name=f"anthropic/{sys.argv[1]}", cost_tracking="ignore_errors", **config["model"])
templates = {name: config["agent"][name] for name in ("system_template", "instance_template")}
DefaultAgent(model, LocalEnvironment(), cost_limit=0, **templates).run("Count.")
