"""Finding ESM-2's weights, and making sure that they are the ones that a model learned from."""

import errno
import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from segmenter._util.caches import digest_of, recall, remember, stamp_of
from segmenter._util.files import NO_ROOM
from segmenter.encoders.convolutions import Shape
from segmenter.encoders.encoder import Settings
from segmenter.encoders.esm.layers import CONFIG, WEIGHTS, Network, Options
from segmenter.errors import InputError, ModelError
from segmenter.runtime import Runtime

_log = logging.getLogger(__name__)

# The size and SHA-256 of the weights at each revision that a bundled recipe names.
_PINNED = {
    "c731040fcd8d73dceaa04b0a8e6329b345b0f5df": (
        31_384_292,
        "24c5fa474c48f3b754b86efe752d5f189d2bcd88190fa2270fc92b2ef3034189",
    ),
    "6fbf070e65b0b7291e7bbcd451118c216cff79d8": (
        136_008_798,
        "e35647818e0e064351d4531ed480d225a002567b4b2b93ad3a9246d753150fc0",
    ),
    "a695f6045e2e32885fa60af20c13cb35398ce30c": (
        595_257_706,
        "c3f1da8aea53bddd32c246c86168c23b9fd72341fb9db9a94436f855f5053566",
    ),
    "08e4846e537177426273712802403f7ba8261b6c": (
        2_609_506_392,
        "a08adabb949fa67ad3c14b509d04fd60368b35007b0095e3358f81200c4f4db0",
    ),
}
_PUBLISHED = {checksum for _, checksum in _PINNED.values()}
_UNWRITABLE = (*NO_ROOM, errno.EROFS, errno.EACCES, errno.ENOTDIR)


class EsmSettings(Settings, frozen=True):
    """Which network, and which of its layers. `width` is its hidden size.

    With a `window`, the layers pass through a CNN, whose weights training takes from `source`.
    """

    name: str
    revision: str
    width: int
    layers: tuple[int, ...]
    precision: Literal["float32", "int8"] = "float32"
    sha256: str = ""
    window: Shape | None = None
    source: str = ""

    def __post_init__(self) -> None:
        if not self.layers or min(self.layers) < 0:
            raise InputError("layers must be numbers from 0")
        if self.width < 1:
            raise InputError("width must be positive")


def checksum_of(settings: EsmSettings, runtime: Runtime) -> str:
    """The SHA-256 that the weights must have; where nothing pins it, the one that they have."""
    return _expected(settings) or _file_checksum(find_weights(settings, runtime) / WEIGHTS, runtime)


def identity_of(settings: EsmSettings, runtime: Runtime) -> tuple[str, Options]:
    """All that defines the network. A published one is known without its files, which are held to it."""
    checksum = checksum_of(settings, runtime)
    return checksum, Options() if checksum in _PUBLISHED else _options_in(find_weights(settings, runtime))


def find_weights(settings: EsmSettings, runtime: Runtime) -> Path:
    """The checked folder: the user's, or else the hub's, downloaded if need be."""
    folder = Path(runtime.weights) if runtime.weights else _download(settings.name, settings.revision)
    for file in (CONFIG, WEIGHTS):
        if not (folder / file).is_file():
            raise ModelError(
                f"{folder}: no {file} here; name a folder that holds the files of {settings.name}"
            )
    checksum = _file_checksum(folder / WEIGHTS, runtime)
    remedy = "download it again" if runtime.weights else "run again to download it anew"
    if _expected(settings) not in ("", checksum):
        raise ModelError(
            f"{folder / WEIGHTS} is damaged, or not the weights of {settings.name} that this model learned "
            f"from (its SHA-256 differs): delete {(folder / WEIGHTS).resolve()} and {remedy}"
        )
    if checksum in _PUBLISHED and (found := _options_in(folder)) != Options():
        changed = [name for name, usual in Options()._asdict().items() if getattr(found, name) != usual]
        raise ModelError(
            f"{folder / CONFIG} is not that of {settings.name} ({' and '.join(changed)} changed): "
            f"delete {(folder / CONFIG).resolve()} and {remedy}"
        )
    return folder


def open_network(settings: EsmSettings, runtime: Runtime) -> Network:
    folder = find_weights(settings, runtime)
    with _reading(folder):
        network = Network(folder)
    if network.width != settings.width or network.depth < max(settings.layers):
        raise ModelError(
            f"{folder}: these are not the weights of {settings.name} (width {settings.width}, "
            f"at least {max(settings.layers)} layers)"
        )
    return network


def _options_in(folder: Path) -> Options:
    with _reading(folder):
        return Options.read(folder)


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    from safetensors import SafetensorError

    try:
        yield
    except (SafetensorError, OSError, ValueError, KeyError, TypeError, ArithmeticError) as error:
        raise ModelError(
            f"{folder}: cannot read the ESM-2 weights ({error}); delete {CONFIG} and {WEIGHTS} there, "
            "and download them again"
        ) from error


def _expected(settings: EsmSettings) -> str:
    return settings.sha256 or _PINNED.get(settings.revision, (0, ""))[1]


def _file_checksum(path: Path, runtime: Runtime) -> str:
    """Hashing gigabytes takes seconds, so the cache remembers the answer until the file is touched."""
    try:
        note = Path(runtime.cache, "checksums", digest_of(stamp_of(path.resolve())))
        if known := recall(note):
            return known.decode()
        with path.open("rb") as stream:
            checksum = hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise ModelError(f"{path}: cannot read the ESM-2 weights: {error.strerror}") from error
    remember(note, checksum.encode())
    return checksum


def _download(name: str, revision: str) -> Path:
    """Contacts nothing if the files are there. They are public, so the user's token is never sent."""
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    # Otherwise the client also asks the hub about programs that may have started us, and reports on them.
    was_disabled, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        paths = {file: try_to_load_from_cache(name, file, revision=revision) for file in (CONFIG, WEIGHTS)}
        missing = [file for file, path in paths.items() if not isinstance(path, str)]
        if WEIGHTS in missing:
            size = f" ({_PINNED[revision][0] / 1e6:,.0f} MB)" if revision in _PINNED else ""
            _log.warning("downloading %s%s from huggingface.co; this happens once", name, size)
        paths |= {file: hf_hub_download(name, file, revision=revision, token=False) for file in missing}
    except Exception as error:  # the hub's HTTP client, and so its errors, vary between versions
        # By the words, since the hub's downloader in Rust passes on no error number.
        if cause := next((text for text in map(os.strerror, _UNWRITABLE) if text in str(error)), None):
            raise ModelError(
                f"cannot save {name} in the Hugging Face cache {constants.HF_HUB_CACHE} ({cause}): "
                "set HF_HUB_CACHE to a writable folder with free space"
            ) from error
        raise ModelError(
            f"cannot fetch {name} from huggingface.co ({type(error).__name__}): download its "
            f"{CONFIG} and {WEIGHTS} elsewhere and name their folder with --esm-weights"
        ) from error
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = was_disabled
    return Path(paths[CONFIG]).parent
