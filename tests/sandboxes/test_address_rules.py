"""The rules are tried on the function that decides. Nothing here opens a connection."""

import pytest

from pullwright.ecosystems import ECOSYSTEMS
from pullwright.sandboxes.egress.addresses import AddressRules, Refused, is_public
from pullwright.sandboxes.egress.registries import Registries

NAMES = {
    "public.test": ["93.184.216.34"],
    "mirror.corp.test": ["10.0.0.5"],
    "mixed.test": ["93.184.216.34", "10.0.0.5"],
}


async def resolver(host, _):
    if host not in NAMES:
        raise OSError
    return NAMES[host]


@pytest.mark.parametrize(
    "address",
    "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 168.63.129.16 224.0.0.1 :: ::1 "  # noqa: SIM905
    "fe80::1 fd00:ec2::254 fec0::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:7f00:1:: ::10.0.0.1".split(),
)
def test_private_addresses(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:4700::1111", "64:ff9b::5db8:d822"])
def test_public_addresses(address):
    assert is_public(address)


@pytest.mark.parametrize(
    ("listed", "host", "allowed"),
    [
        ([], "public.test", True),
        ([], "mirror.corp.test", False),
        ([], "mixed.test", False),
        ([], "absent.test", False),
        (["Mirror.Corp.test"], "MIRROR.corp.test.", True),
        (["*.corp.test"], "mirror.corp.test", True),
        (["https://mirror.corp.test/simple"], "mirror.corp.test", True),
        (["mirror.corp.test:443"], "mirror.corp.test", True),
        (["mirror.corp.test:8080"], "mirror.corp.test", False),
        (["corp.test"], "mirror.corp.test", False),
    ],
)
async def test_who_may_be_reached(listed, host, allowed):
    rules = AddressRules(listed, resolver=resolver)
    if allowed:
        assert await rules.addresses(host, 443) == NAMES[host.lower().rstrip(".")]
    else:
        with pytest.raises(Refused):
            await rules.addresses(host, 443)


async def test_the_list_alone_does_not_even_look_a_name_up():
    async def never(*_):
        pytest.fail("a look-up can carry data out")

    with pytest.raises(Refused, match="PULLWRIGHT_EGRESS_ALLOW"):
        await AddressRules(["mirror.corp.test"], public=False, resolver=never).addresses("public.test", 443)


async def test_a_tools_built_in_registry_may_have_a_private_address(tmp_path):
    npm = tmp_path / "npm"
    npm.write_text("#!/bin/sh\necho https://mirror.corp.test/\n")
    npm.chmod(0o755)
    registries = Registries(ECOSYSTEMS, {"HOME": str(tmp_path), "PATH": str(tmp_path)}, "absent-python")
    rules = AddressRules([], registries=registries.defaults, resolver=resolver)
    assert await rules.addresses("mirror.corp.test", 443) == ["10.0.0.5"]
    with pytest.raises(Refused):
        await rules.addresses("mirror.corp.test", 22)
