"""Where the page is served, and which `Host` and `Origin` headers a request to it may have."""

import ipaddress
import socket
from typing import NamedTuple
from urllib.parse import urlsplit

from ...core.errors import InputError

_EVERYWHERE = ("0.0.0.0", "::")


class WebAddress(NamedTuple):
    host: str = "127.0.0.1"
    port: int = 0
    """0 takes any free port."""
    public_url: str | None = None
    """The address by which browsers reach the server through a proxy or a tunnel."""

    def check(self) -> None:
        if not self.host or not 0 <= self.port < 1 << 16:
            raise InputError(f'cannot listen on "{self.host}" port {self.port}')
        if self.public_url is not None and not (
            self.public_url.startswith(("http://", "https://")) and _host_name(self.public_url)
        ):
            raise InputError(f'--public-url is like https://example.org/game, not "{self.public_url:.200}"')

    def url(self) -> str:
        if self.public_url:
            return self.public_url.rstrip("/")
        host = socket.gethostname() if self.host in _EVERYWHERE else self.host
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"

    def allows_host(self, header: str) -> bool:
        """Another site can point a DNS name of its own at this machine, so only known names and addresses pass."""
        name = _host_name(f"//{header}")
        names = {"localhost", self.host.lower(), _host_name(self.url())}
        if name is None or name in names:
            return name is not None
        try:
            return ipaddress.ip_address(name).is_loopback or not self._on_loopback()
        except ValueError:
            return False

    def allows_origin(self, origin: str, host: str) -> bool:
        public = urlsplit(self.public_url or f"http://{host}")
        return origin.lower() in (f"http://{host}".lower(), f"{public.scheme}://{public.netloc}".lower())

    def _on_loopback(self) -> bool:
        return self.host in ("localhost", "::1") or self.host.startswith("127.")


def _host_name(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None
