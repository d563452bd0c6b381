"""Serve an artifact with KServe, protocol v1, on loopback: with_kserve.py ARTIFACT PORT."""

import logging
import sys
from pathlib import Path
from typing import Any

import kserve
import numpy as np
import uvicorn

from core.models import artifact


class Peer(kserve.Model):  # type: ignore[misc]
    def __init__(self, file: str) -> None:
        super().__init__("peer")
        self._model, self.ready = artifact.load(Path(file).read_bytes()), True

    async def predict(self, payload: dict[str, Any], headers: Any = None) -> dict[str, Any]:
        labels = self._model.labels(np.array(payload["instances"], float))
        return {"predictions": self._model.class_array[labels].tolist()}


class Loopback(uvicorn.Config):
    """KServe has no setting for its address, or for turning its access log off."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs |= {"host": "127.0.0.1", "access_log": False}
        super().__init__(*args, **kwargs)


def serve(model: kserve.Model, port: int) -> None:
    uvicorn.Config = Loopback  # type: ignore[misc]
    server = kserve.ModelServer(http_port=port, enable_grpc=False, enable_latency_logging=False)
    logging.disable(logging.INFO)
    server.start([model])


if __name__ == "__main__":
    serve(Peer(sys.argv[1]), int(sys.argv[2]))
