"""Runs models on a Triton Inference Server that serves what `biomux triton export` wrote."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tritonclient.grpc import InferenceServerClient, InferInput
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from biomux.errors import Unavailable
from biomux.inference.batching import Batcher
from biomux.inference.catalogue import BatchedModel
from biomux.sdk import Array, ModelSpec, NotConfigured

_TIMEOUT_SECONDS = 30.0
_LANES = 2  # one batch is sent while another runs
_CHANNEL = [
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_reconnect_backoff_ms", 1000),  # gRPC's default reaches two minutes
]


def model_version(digest: str) -> str:
    """A version that follows from the file, so that other weights under the same name are never used."""
    return str(int(digest[:7], 16) + 1)


class Triton:
    def __init__(self, address: str, ca_file: str | None = None) -> None:
        self._address = address
        self._client = InferenceServerClient(
            address, ssl=bool(ca_file), root_certificates=ca_file, channel_args=_CHANNEL
        )

    def __call__(self, spec: ModelSpec) -> BatchedModel:
        with self._answering():
            ready = self._client.is_model_ready(spec.name, client_timeout=_TIMEOUT_SECONDS)
            config = (
                ready and self._client.get_model_config(spec.name, client_timeout=_TIMEOUT_SECONDS).config
            )
        if not config or "sha256" not in config.parameters:
            raise NotConfigured(
                "MODEL_MISSING",
                f"Triton at {self._address} does not serve {spec.name}. "
                "Start it on the folder that `biomux triton export` writes.",
            )
        digest = config.parameters["sha256"].string_value

        def run(arrays: Sequence[Array]) -> Sequence[Array]:
            inputs = [
                InferInput(tensor.name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(
                    array
                )
                for tensor, array in zip(config.input, arrays, strict=True)
            ]
            with self._answering():
                reply = self._client.infer(
                    spec.name, inputs, model_version(digest), client_timeout=_TIMEOUT_SECONDS
                )
            return [reply.as_numpy(tensor.name) for tensor in config.output]

        return BatchedModel(spec.name, digest, Batcher(run, _LANES, config.max_batch_size or 1))

    @contextmanager
    def _answering(self) -> Iterator[None]:
        try:
            yield
        except InferenceServerException as error:
            raise Unavailable(
                "TRITON_UNAVAILABLE", f"Triton at {self._address}: {error.message()}"
            ) from error
