"""Serve a CatBoost model with KServe, protocol v1, on loopback: with_kserve_catboost.py MODEL PORT."""

import sys
from typing import Any

import kserve
from catboost import CatBoostClassifier

from benchmarks.peer_servers.with_kserve import serve


class Peer(kserve.Model):  # type: ignore[misc]
    def __init__(self, file: str) -> None:
        super().__init__("peer")
        self._model, self.ready = CatBoostClassifier().load_model(file), True

    async def predict(self, payload: dict[str, Any], headers: Any = None) -> dict[str, Any]:
        return {"predictions": self._model.predict(payload["instances"], thread_count=1).tolist()}


if __name__ == "__main__":
    serve(Peer(sys.argv[1]), int(sys.argv[2]))
