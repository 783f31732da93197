"""Per-residue embeddings from the ESM-2 protein language models. The one place that imports torch."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import RESIDUES, encode_residues
from segmenter.errors import MissingExtraError, ModelError

# Letters are mapped here because the tokenizer merges runs of unknown ones, which would shift every row.
_FIRST_LETTER_TOKEN = 4
_TOKEN_OF_CODE = np.array(
    [_FIRST_LETTER_TOKEN + "LAGVSERTIDPKQNFYMHWCX".index(letter) for letter in RESIDUES]
)
_START, _PAD, _END = 0, 1, 2

TILE = 1022  # the longest chain that ESM-2 was trained on
_OVERLAP = 128
_BATCH_BYTES = {"cpu": 32 << 20, "accelerator": 2 << 30}  # for hidden states; a CPU is fastest near its cache
_BATCHES_PER_WORKER = 2  # with fewer, cores would idle behind the longest chain
_LOADING = threading.Lock()


@dataclass(frozen=True)
class EsmSpec:
    """Which network, and which of its layers. `width` is its hidden size."""

    name: str
    revision: str
    width: int
    layers: tuple[int, ...]


def tiles(length: int) -> list[tuple[int, int]]:
    """Evenly spaced spans of at most TILE residues that cover a chain and overlap."""
    if length <= TILE:
        return [(0, length)]
    count = -(-(length - _OVERLAP) // (TILE - _OVERLAP))
    size = -(-(length + (count - 1) * _OVERLAP) // count)
    return [
        (start, start + size) for start in np.linspace(0, length - size, count).round().astype(int).tolist()
    ]


def length_batches(lengths: Sequence[int], token_budget: int, slack: float) -> Iterator[list[int]]:
    """Indices in groups of similar length, each within the budget once padded (or alone)."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        longest = lengths[batch[0]] if batch else 0
        if batch and ((len(batch) + 1) * longest > token_budget or lengths[index] < (1 - slack) * longest):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


@dataclass(frozen=True)
class EsmEncoder:
    spec: EsmSpec
    device: str = "cpu"
    weights: str | None = None  # a folder to read instead of the hub

    def load(self) -> Any:
        with _LOADING:
            return _load_network(self)

    def embed(self, sequences: Sequence[str], threads: int) -> list[NDArray[np.float32]]:
        """For each sequence, the chosen layers side by side, each normalised: shape (L, layers * width)."""
        network = self.load()
        width = len(self.spec.layers) * self.spec.width
        embeddings = [np.zeros((len(sequence), width), dtype=np.float32) for sequence in sequences]
        shares = [np.zeros(len(sequence), dtype=np.float32) for sequence in sequences]
        spans = [(chain, *span) for chain, sequence in enumerate(sequences) for span in tiles(len(sequence))]
        on_cpu = self.device == "cpu"
        bytes_per_token = 4 * self.spec.width * (network.config.num_hidden_layers + 1)
        budget = _BATCH_BYTES["cpu" if on_cpu else "accelerator"] // bytes_per_token
        lengths = [end - start for _, start, end in spans]
        groups = length_batches(lengths, budget, slack=0.03 if on_cpu else 0.3)
        batches = [[spans[index] for index in group] for group in groups]

        def forward(batch: list[tuple[int, int, int]]) -> NDArray[np.float32]:
            return self._forward(network, [sequences[chain][start:end] for chain, start, end in batch])

        # A batch for each core is faster than sharing every small matrix product between the cores.
        workers = threads if on_cpu and len(batches) >= _BATCHES_PER_WORKER * threads else 1
        with _torch_workers(workers, threads // workers) as map_batches:
            for batch, states in zip(batches, map_batches(forward, batches), strict=True):
                for (chain, start, end), rows in zip(batch, states, strict=True):
                    # A running weighted mean; in an overlap, a residue trusts the tile whose edge is farther.
                    inward = np.arange(1, end - start + 1, dtype=np.float32)
                    share = np.minimum(inward, inward[::-1])
                    shares[chain][start:end] += share
                    target = embeddings[chain][start:end]
                    target += (share / shares[chain][start:end])[:, None] * (rows[: end - start] - target)
        return embeddings

    def _forward(self, network: Any, pieces: list[str]) -> NDArray[np.float32]:
        import torch

        tokens = np.full((len(pieces), max(map(len, pieces)) + 2), _PAD)
        for row, piece in zip(tokens, pieces, strict=True):
            row[: len(piece) + 2] = [_START, *_TOKEN_OF_CODE[encode_residues(piece)], _END]
        try:
            with torch.inference_mode():
                ids = torch.from_numpy(tokens).to(self.device)
                hidden = network(ids, attention_mask=ids != _PAD, output_hidden_states=True).hidden_states
                layers = torch.stack([hidden[layer][:, 1:-1] for layer in self.spec.layers], dim=2)
                return torch.nn.functional.layer_norm(layers, (self.spec.width,)).flatten(2).cpu().numpy()
        except torch.OutOfMemoryError as error:
            raise ModelError(
                f"{self.device} ran out of memory: use a smaller model or --device cpu"
            ) from error


@contextmanager
def _torch_workers(workers: int, threads_each: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """An ordered `map`. Torch's thread count is put back afterwards."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(threads_each)
    try:
        if workers == 1:
            yield map
        else:
            with ThreadPoolExecutor(
                workers, initializer=torch.set_num_threads, initargs=(threads_each,)
            ) as pool:
                try:
                    yield pool.map
                finally:
                    pool.shutdown(cancel_futures=True)
    finally:
        torch.set_num_threads(before)


@cache
def _load_network(encoder: EsmEncoder) -> Any:
    spec = encoder.spec
    try:
        import torch
        from transformers import EsmModel
    except ImportError as error:
        raise MissingExtraError(
            f"this model needs ESM-2, and {error.name} is not installed: run pip install '.[esm]' in "
            "segmenter's folder"
        ) from error
    try:
        torch.zeros(1, device=encoder.device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ModelError(f"device {encoder.device!r} is not available to torch: try --device cpu") from error
    folder = encoder.weights or _download(spec)
    if not (Path(folder) / "config.json").is_file():
        raise ModelError(f"{folder}: no config.json here; name a folder that holds the files of {spec.name}")
    try:
        with _quiet_transformers():
            network, report = EsmModel.from_pretrained(
                folder,
                add_pooling_layer=False,
                dtype=torch.float32,
                use_safetensors=True,
                output_loading_info=True,
            )
    except Exception as error:  # transformers and safetensors share no narrower base class
        raise ModelError(f"{folder}: cannot read the ESM-2 weights: {str(error).splitlines()[0]}") from error
    config = network.config
    if (
        report["missing_keys"]
        or config.hidden_size != spec.width
        or config.num_hidden_layers < max(spec.layers)
    ):
        raise ModelError(f"{folder}: these are not the weights of {spec.name} (width {spec.width})")
    for layer in network.encoder.layer:
        # The same function in one pass over memory instead of five.
        layer.intermediate = torch.nn.Sequential(layer.intermediate.dense, torch.nn.GELU())
    return network.to(encoder.device).eval()


def _download(spec: EsmSpec) -> str:
    from huggingface_hub import hf_hub_download

    try:
        paths = [
            hf_hub_download(spec.name, file, revision=spec.revision)
            for file in ("config.json", "model.safetensors")
        ]
    except Exception as error:  # the hub's HTTP client, and so its errors, vary between versions
        raise ModelError(
            f"cannot fetch {spec.name} from huggingface.co ({type(error).__name__}): download its "
            "config.json and model.safetensors elsewhere and name their folder with --esm-weights"
        ) from error
    return str(Path(paths[0]).parent)


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """Loading would list the language-model head, which is unused, as a surprise."""
    from transformers.utils import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
