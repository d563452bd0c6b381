"""Serve an artifact with MLServer, on loopback: with_mlserver.py ARTIFACT PORT."""

import sys
from pathlib import Path

import numpy as np
import uvloop
from mlserver import MLModel, MLServer, ModelSettings, Settings
from mlserver.types import InferenceRequest, InferenceResponse, ResponseOutput

from core.models import artifact


class Peer(MLModel):  # type: ignore[misc]
    async def load(self) -> bool:
        self._model = artifact.load(Path(sys.argv[1]).read_bytes())
        return True

    async def predict(self, payload: InferenceRequest) -> InferenceResponse:
        (rows,) = payload.inputs
        labels = self._model.class_array[
            self._model.labels(np.array(rows.data.root, float).reshape(rows.shape))
        ]
        output = ResponseOutput(
            name="predictions", shape=[len(labels)], datatype="INT64", data=labels.tolist()
        )
        return InferenceResponse(model_name=self.name, outputs=[output])


async def serve(port: int) -> None:
    settings = Settings(
        host="127.0.0.1",
        http_port=port,
        grpc_port=0,
        parallel_workers=0,
        debug=False,
        metrics_endpoint=None,
        gzip_enabled=False,
    )
    await MLServer(settings).start([ModelSettings(name="peer", implementation=Peer)])


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[2])))
