import re

from prometheus_client.parser import text_string_to_metric_families


def assert_refused(reply, status, cause):
    """The reply is a problem document whose detail matches `cause`."""
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json"), (
        reply.text
    )
    assert reply.json()["status"] == status
    assert re.search(cause, reply.json()["detail"]), reply.json()["detail"]


def sample(api, name, **labels):
    """The sum of a Prometheus metric's samples that have these labels."""
    samples = [
        each for family in text_string_to_metric_families(api.get("/metrics").text) for each in family.samples
    ]
    return sum(each.value for each in samples if each.name == name and each.labels.items() >= labels.items())
