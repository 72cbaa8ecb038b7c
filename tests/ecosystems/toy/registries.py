from pullwright.sandboxes.egress.survey import PackageManager


class ToyPackages(PackageManager):
    used = r"toy\.pkg$"
    indexes = {r"toy\.pkg": "source "}  # noqa: RUF012

    async def registries(self, machine):
        return [await machine.ask("toy", "registry")]
