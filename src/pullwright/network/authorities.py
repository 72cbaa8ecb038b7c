"""Gathers the certificate authorities that this machine trusts, wherever they are named, into one bundle."""

import base64
import binascii
import contextlib
import functools
import os
import re
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import certifi

LARGEST_FILE = 8 << 20
# Python may have a store of its own, as conda's has, or none. These are Debian's, Red Hat's, SUSE's and Alpine's.
_SYSTEM_FILES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----")


@dataclass(frozen=True)
class Source:
    name: str
    path: str
    certificates: int


@dataclass(frozen=True)
class Authorities:
    bundle: bytes  # Certificates alone: it goes into sandboxes, and a named file may also hold a key.
    sources: tuple[Source, ...]


def gather(named: Sequence[tuple[str, str]]) -> Authorities:
    """The public authorities, the system's, and those that are named, each as (setting, file or folder)."""
    paths = ssl.get_default_verify_paths()
    system = [each for each in (*_SYSTEM_FILES, paths.openssl_cafile) if os.path.isfile(each)][:1]
    trusted = dict.fromkeys(certificates_in(Path(certifi.where())))
    trusted |= dict.fromkeys(each for each in _at(Path(paths.openssl_cafile)) if each in trusted or _is_usable(each))
    sources, read = [], dict[str, list[bytes]]()
    for name, path in [*(("the system's store", each) for each in system or [paths.openssl_capath]), *named]:
        if path not in read:
            read[path] = [each for each in _at(Path(os.path.expanduser(path))) if each in trusted or _is_usable(each)]
        trusted |= dict.fromkeys(read[path])
        sources.append(Source(name, path, len(read[path])))
    return Authorities("".join(map(ssl.DER_cert_to_PEM_cert, trusted)).encode(), tuple(sources))


def _at(path: Path) -> list[bytes]:
    try:
        files = sorted(path.iterdir()) if path.is_dir() else [path]
    except OSError:
        return []
    return list(dict.fromkeys(each for file in files for each in certificates_in(file)))


def certificates_in(file: Path) -> list[bytes]:
    """Each as DER. Windows exports a certificate in that form."""
    try:
        data = file.read_bytes() if file.is_file() and file.stat().st_size <= LARGEST_FILE else b""
    except OSError:
        return []
    found = [data] if data.startswith(b"\x30\x82") else []
    for body in _PEM.findall(data):
        with contextlib.suppress(binascii.Error):
            found.append(base64.b64decode(body))
    return found


@functools.cache
def _is_usable(certificate: bytes) -> bool:
    """One that is damaged would make OpenSSL refuse the whole bundle."""
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=ssl.DER_cert_to_PEM_cert(certificate))
    except (ssl.SSLError, ValueError):
        return False
    return True
