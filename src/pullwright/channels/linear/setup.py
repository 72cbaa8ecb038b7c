"""`pullwright setup linear`."""

from pullwright.channels.linear.settings import LinearSettings
from pullwright.wizard.questions import ask_secret
from pullwright.wizard.wizard import Wizard


def set_up(wizard: Wizard, settings: LinearSettings) -> None:
    print("1. In Linear, under Settings, Security & access, create an API key that can read and write.")
    print("   Replies appear under its owner's name, so an account of its own is best.")
    if not settings.linear_api_key:
        wizard.save({"LINEAR_API_KEY": ask_secret("LINEAR_API_KEY", "lin_")})
    print(f"2. Under Settings, API, create a webhook to {wizard.public_url or 'https://YOUR_ADDRESS'}/webhooks/linear")
    print("   for Comments and Issues, and copy its signing secret.")
    if not settings.linear_webhook_secret:
        wizard.save({"LINEAR_WEBHOOK_SECRET": ask_secret("LINEAR_WEBHOOK_SECRET")})
    print(f"3. Map teams and projects to repositories, in {settings.home / 'config.toml'}:\n")
    print('   [linear_repos]\n   ENG = "acme/api"\n   "ENG/Mobile" = "acme/app"')
