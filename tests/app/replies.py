import re


def assert_refused(reply, status, cause):
    """The reply is a problem document whose detail matches `cause`."""
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json"), (
        reply.text
    )
    assert reply.json()["status"] == status
    assert re.search(cause, reply.json()["detail"]), reply.json()["detail"]
