"""`pullwright setup slack`."""

import json

from pullwright.channels.slack.manifest import manifest
from pullwright.channels.slack.settings import SlackSettings
from pullwright.wizard.questions import ask_secret
from pullwright.wizard.wizard import Wizard


def set_up(wizard: Wizard, settings: SlackSettings) -> None:
    print("1. At https://api.slack.com/apps choose Create New App, From a manifest, and paste this:\n")
    print(json.dumps(manifest(wizard.name, wizard.public_url), indent=2))
    print("\n2. Install the app to your workspace, and copy its Bot User OAuth Token.")
    if not settings.slack_bot_token:
        wizard.save({"SLACK_BOT_TOKEN": ask_secret("SLACK_BOT_TOKEN", "xox")})
    if wizard.public_url:
        print("3. Copy the Signing Secret from Basic Information. Once the service runs, verify the Request URL.")
        if not settings.slack_signing_secret:
            wizard.save({"SLACK_SIGNING_SECRET": ask_secret("SLACK_SIGNING_SECRET")})
    else:
        print("3. Under Basic Information, generate an App-Level Token with the scope connections:write.")
        if not settings.slack_app_token:
            wizard.save({"SLACK_APP_TOKEN": ask_secret("SLACK_APP_TOKEN", "xapp-")})
    print("4. Invite the bot to a channel.")
