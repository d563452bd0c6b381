import json
import subprocess

import numpy as np
import pytest
import tritonclient.http as triton
from hypothesis import given
from hypothesis import strategies as st
from tritonclient.utils import InferenceServerException

from tests.app.replies import assert_refused
from tests.postgres import skip_unless
from tests.samples import ROOT, SETOSA, customers


@pytest.fixture
def client(api):
    with triton.InferenceServerClient(f"127.0.0.1:{api.base_url.port}") as client:
        yield client


def tensor(name, values, datatype, *, binary=True):
    return triton.InferInput(name, list(values.shape), datatype).set_data_from_numpy(values, binary)


def test_tritonclient_finds_the_server_and_the_model(client):
    assert (client.is_server_live(), client.is_server_ready()) == (True, True)
    assert (
        client.is_model_ready("iris"),
        client.is_model_ready("iris", "1"),
        client.is_model_ready("none"),
    ) == (True, True, False)
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    assert [each["name"] for each in client.get_model_metadata("iris")["inputs"]] == list(SETOSA)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("count", [1, 150])
def test_one_tensor_of_rows_gives_what_predict_does(api, client, iris, binary, count):
    rows = iris[0].to_numpy()[:count]
    outputs = [triton.InferRequestedOutput(name, binary) for name in ("predictions", "probabilities")]
    result = client.infer(
        "iris", [tensor("rows", rows, "FP64", binary=binary)], "1", outputs, request_id="r1"
    )

    expected = api.predict("iris:1", rows.tolist(), probabilities=True)
    assert result.as_numpy("predictions").astype(str).tolist() == expected["predictions"]
    np.testing.assert_allclose(result.as_numpy("probabilities"), expected["probabilities"], atol=1e-12)
    assert result.get_response()["id"] == "r1"


def test_a_tensor_for_each_feature_carries_text_dates_and_gaps(api, client):
    frame = customers()
    api.train(
        dataset=api.upload(frame.to_csv(index=False), target="size")["id"], model="tensors", exclude=["y"]
    )
    inputs = [
        tensor("town", frame["town"].fillna("").to_numpy(object), "BYTES"),
        tensor("joined", frame["joined"].astype(str).fillna("").to_numpy(object), "BYTES", binary=False),
        tensor("member", frame["member"].to_numpy(), "BOOL"),
        tensor("spent", frame[["spent"]].to_numpy(), "FP64"),
    ]

    expected = api.predict(
        "tensors", json.loads(frame.to_json(orient="records", date_format="iso")), probabilities=True
    )
    result = client.infer("tensors", inputs)
    assert result.as_numpy("predictions").tolist() == expected["predictions"]
    np.testing.assert_allclose(result.as_numpy("probabilities"), expected["probabilities"], atol=1e-12)


@pytest.mark.parametrize(
    ("model", "rows", "cause"),
    [
        ("irsi", np.ones((1, 4)), 'Did you mean "iris"'),
        ("iris", np.ones((2, 3)), "3 values"),
        ("iris", np.full((1, 4), np.inf), "not a finite"),
    ],
)
def test_an_error_reaches_the_client_in_the_protocols_form(client, model, rows, cause):
    with pytest.raises(InferenceServerException, match=cause):
        client.infer(model, [tensor("rows", rows.astype(np.float32), "FP32")])


@given(
    shape=st.lists(st.integers(0, 5) | st.just(2**31 - 1), min_size=1, max_size=2),
    datatype=st.sampled_from(["BYTES", "FP16", "FP64", "BOOL", "UINT64", "INT8"]),
    data=st.binary(max_size=40),
    excess=st.sampled_from([0, 0, 1, -1]),
)
def test_any_binary_tensor_is_answered_or_refused(api, shape, datatype, data, excess):
    described = {
        "name": "x",
        "shape": shape,
        "datatype": datatype,
        "parameters": {"binary_data_size": len(data) + excess},
    }
    header = json.dumps({"inputs": [described]}).encode()
    reply = api.post(
        "/v2/models/iris/infer",
        content=header + data,
        headers={"Inference-Header-Content-Length": str(len(header))},
    )

    assert (reply.status_code, "error" in reply.json()) in [(200, False), (400, True)]


KSERVE_CALLS = """
import asyncio, sys
import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig

async def main(url):
    client = InferenceRESTClient(RESTConfig(protocol="v2"))
    probes = client.is_server_live(url), client.is_server_ready(url), client.is_model_ready(url, "iris")
    print(*await asyncio.gather(*probes))
    for binary in (False, True):
        rows = InferInput("rows", [2, 4], "FP32")
        rows.set_data_from_numpy(np.array([[5.1, 3.5, 1.4, 0.2], [7.7, 3, 6.1, 2.3]], np.float32), binary)
        reply = await client.infer(url, InferRequest("iris", [rows]), model_name="iris")
        print(*reply.outputs[0].as_numpy().astype(str))

asyncio.run(main(sys.argv[1]))
"""


def test_kserves_client_works(api):
    python = ROOT / ".venv/kserve-client/bin/python"
    skip_unless(python.exists(), "KServe's client is not installed (make .venv/kserve-client)")

    printed = subprocess.check_output([python, "-c", KSERVE_CALLS, str(api.base_url)], text=True)
    assert printed.splitlines()[-3:] == ["True True True", "setosa virginica", "setosa virginica"]


@pytest.mark.parametrize("algorithm", ["gzip", "deflate"])
@pytest.mark.parametrize("binary", [True, False])
def test_a_compressed_request_gives_what_a_plain_one_does(client, iris, algorithm, binary):
    inputs = [tensor("rows", iris[0].to_numpy(), "FP64", binary=binary)]
    packed = client.infer("iris", inputs, request_compression_algorithm=algorithm)

    np.testing.assert_allclose(
        packed.as_numpy("probabilities"), client.infer("iris", inputs).as_numpy("probabilities")
    )


def test_an_encoding_that_is_not_offered_is_named(api):
    assert_refused(api.post("/predict", content="x", headers={"Content-Encoding": "br"}), 415, '"br".*gzip')
    assert_refused(api.post("/train", content="x", headers={"Content-Encoding": "gzip"}), 415, "Only uploads")


@pytest.mark.parametrize("binary", [True, False])
def test_class_count_gives_the_likeliest_classes(api, client, iris, binary):
    rows = iris[0].to_numpy()[[0, 149]]
    inputs, expected = [tensor("rows", rows, "FP64")], api.predict("iris", rows.tolist(), probabilities=True)
    result = client.infer("iris", inputs, outputs=[triton.InferRequestedOutput("probabilities", binary, 2)])

    for texts, shares in zip(
        result.as_numpy("probabilities").astype(str), expected["probabilities"], strict=True
    ):
        best = sorted(zip(shares, range(3), expected["classes"], strict=True), reverse=True)[:2]
        assert texts.tolist() == [f"{share:.6f}:{index}:{label}" for share, index, label in best]
    with pytest.raises(InferenceServerException, match='Only the output "probabilities"'):
        client.infer("iris", inputs, outputs=[triton.InferRequestedOutput("predictions", binary, 2)])
