"""Which key each route needs."""

import re
from enum import IntEnum
from functools import lru_cache


class Scope(IntEnum):
    """Each allows all that the ones before it do."""

    public = 0
    predict = 1
    train = 2
    admin = 3


# A route that is not listed needs an admin key, so a new one cannot be left open.
_RULES = [
    (Scope.public, r"GET /(healthz|readyz|v2/health/(live|ready))"),
    (Scope.public, r"GET /console/static/.*|DELETE /console/key"),
    (Scope.predict, r"GET /(console/(key|models(/[^/]+(/predict|/versions|/live)?)?))?"),
    (Scope.predict, r"POST /predict|(GET|POST) /v2(/.*)?"),
    (Scope.predict, r"GET /(algorithms|metrics|docs|openapi.json|static-offline-docs/.*)|POST /console/key"),
    (Scope.predict, r"GET /models(/[^/]+(/versions|/aliases|/drift|/performance|/importance)?)?"),
    (Scope.train, r"GET /(datasets|jobs|models|studies|console)(/.*)?"),
    (Scope.train, r"POST /(datasets(/[^/]+/revisions)?|train|studies|predict/batch|jobs/[^/]+/cancel)"),
    (Scope.train, r"POST /(evaluate|models/[^/]+/(versions|outcomes)|console/training-plan)"),
    (Scope.train, r"DELETE /(datasets|jobs)/[^/]+"),
]


@lru_cache(1024)
def needed_for(method: str, path: str) -> Scope:
    return next((scope for scope, route in _RULES if re.fullmatch(route, f"{method} {path}")), Scope.admin)
