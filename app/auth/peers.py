"""Which user of this machine is at the other end of a loopback connection.

Linux answers that over netlink, as it does for `ss`. The layouts are those of sock_diag(7).
"""

import socket
import struct
import sys
from contextlib import suppress
from functools import cache
from ipaddress import ip_address

Address = tuple[str, int]

_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_HEADER = struct.Struct("=IHHII")
"""nlmsghdr: length, type, flags, sequence and port."""
_REQUEST = struct.Struct("=BBxxI36sI8s")
"""inet_diag_req_v2: family, protocol, states, both ends, interface and cookie."""
_REPLY = struct.Struct("=4x4s56xII")
"""Of inet_diag_msg: both ports, the user and the inode."""
_ANY = 2**32 - 1


def owner_of(client: Address, server: Address) -> int | None:
    """The id of the user whose socket it is. None if no process holds it any longer."""
    near, far = (_packed(host) for host, _ in (client, server))
    ports = struct.pack("!HH", client[1], server[1])
    ends = ports + near.ljust(16, b"\0") + far.ljust(16, b"\0")
    family = socket.AF_INET if len(near) == 4 else socket.AF_INET6
    request = _REQUEST.pack(family, socket.IPPROTO_TCP, _ANY, ends, 0, b"\xff" * 8)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(_HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, 1, 0, 0) + request)
        reply = kernel.recv(1024, socket.MSG_DONTWAIT)
    if _HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:
        return None
    found_ports, user, inode = _REPLY.unpack_from(reply, _HEADER.size)
    # A socket that has been closed is listed as root's, with no inode. Failing an exact match, the kernel
    # offers a listener on the same port.
    return int(user) if inode and found_ports == ports else None


@cache
def can_tell_owners() -> bool:
    """Tried on a connection of our own, since some sandboxes have Linux's name and not this service."""
    if sys.platform == "linux":
        with (
            suppress(OSError),
            socket.create_server(("127.0.0.1", 0)) as listener,
            socket.create_connection(listener.getsockname()) as client,
        ):
            return owner_of(client.getsockname(), listener.getsockname()) is not None
    return False


def _packed(host: str) -> bytes:
    address = ip_address(host)
    return (getattr(address, "ipv4_mapped", None) or address).packed
