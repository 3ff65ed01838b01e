"""Where the dashboard listens, and under which names."""

import ipaddress
import re
import socket
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from samespan_analysis.base.errors import UserError

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
_HOST_NAME = re.compile(r"[\w-]+(\.[\w-]+)*", re.ASCII)


@dataclass(frozen=True)
class Listener:
    """Making one checks it, so an unsafe choice is refused before any socket exists."""

    host: str
    port: int
    certificate: Path | None = None
    key: Path | None = None
    behind_tls_proxy: bool = False
    public_hosts: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in (self.host, *self.public_hosts):
            if _ip(name) is None and not _HOST_NAME.fullmatch(name):
                raise UserError(f"{name!r} is not a host name or IP address; leave out the scheme and port")
        if (self.certificate is None) != (self.key is None):
            raise UserError("--tls-cert and --tls-key go together")
        address = _ip(self.host)
        loopback = address.is_loopback if address else self.host.lower() == "localhost"
        if not (loopback or self.certificate or self.behind_tls_proxy):
            raise UserError(
                f"refusing to listen on {self.host} without TLS, since tokens and traces would cross the "
                "network in the clear: give --tls-cert and --tls-key, or --behind-tls-proxy"
            )
        if not self.public_hosts and (self.behind_tls_proxy or (address and address.is_unspecified)):
            raise UserError("say which name people will open, with --allow-host NAME")
        if self.certificate:
            self._check_certificate(self.certificate)

    @property
    def allowed_hosts(self) -> list[str]:
        """Any other Host header may be a web page that pointed its own name at this address."""
        address = _ip(self.host)
        own = [] if address and address.is_unspecified else [self.host]
        return [*_LOOPBACK_NAMES, *map(_in_url, [*own, *self.public_hosts])]

    def open(self) -> socket.socket:
        address = _ip(self.host)
        family = socket.AF_INET6 if address and address.version == 6 else socket.AF_INET
        try:
            listening = socket.create_server((str(address or self.host), self.port), family=family)
        except OSError as error:
            raise UserError(
                f"cannot listen on {self.host}, port {self.port}: {error.strerror}; see --host and --port"
            ) from None
        # asyncio does this only for sockets of its own making. Without it, each small answer waits 40 ms.
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listening

    def url(self, port: int) -> str:
        name = _in_url(self.public_hosts[0] if self.public_hosts else self.host)
        if self.behind_tls_proxy:
            return f"https://{name}/"
        return f"{'https' if self.certificate else 'http'}://{name}:{port}/"

    def _check_certificate(self, certificate: Path) -> None:
        try:
            # An empty password makes an encrypted key an error instead of a prompt.
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, self.key, lambda: "")
        except OSError as error:
            raise UserError(
                f"{certificate} and {self.key} must be a PEM certificate and its unencrypted key: {error}"
            ) from None


def _ip(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return None


def _in_url(name: str) -> str:
    address = _ip(name)
    return f"[{address}]" if address and address.version == 6 else name
