"""Whether a name can only mean this machine."""

from ipaddress import ip_address


def is_loopback(host: str | None) -> bool:
    try:
        return ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"
