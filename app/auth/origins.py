"""Whether a browser sent a request on another site's behalf."""

Headers = dict[bytes, bytes]


def is_cross_site(headers: Headers) -> bool:
    origin, site = headers.get(b"origin"), headers.get(b"sec-fetch-site")
    if site is None:
        # Browsers say which site it is only over TLS and to localhost, and a proxy may have changed Host.
        # But no page can add a header to a call to another site without leave, which is never given.
        is_foreign = origin is not None and origin.partition(b"://")[2] != headers.get(b"host")
        return is_foreign and b"x-twinserve-console" not in headers
    # Following a link sends no Origin and changes nothing.
    is_link = origin is None and (site == b"none" or headers.get(b"sec-fetch-dest") == b"document")
    return site != b"same-origin" and not is_link
