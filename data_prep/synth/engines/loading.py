"""Finding the neural engines' files, and loading their models."""

import threading
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from ....core.errors import UserError
from ....core.files import digest, file_digest

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

SUFFIXES = ".bin", ".onnx", ".json"
_LOADING = threading.Lock()


class Shelf(NamedTuple):
    """Where the engines' files are found: in the user's folder, in the hub's cache, or on the hub."""

    folder: Path | None = None
    downloads: bool = True

    def fingerprint(self) -> str:
        """Hash the voices and models in the user's folder, which may be replaced under the same name."""
        files = sorted(self.folder.iterdir()) if self.folder else []
        return digest([(file.name, file_digest(file)) for file in files if file.suffix in SUFFIXES and file.is_file()])

    def fetch(self, repository: str, path: str) -> Path:
        if self.folder and (own := self.folder / PurePosixPath(path).name).is_file():
            return own
        try:
            if isinstance(cached := try_to_load_from_cache(repository, path), str):
                return Path(cached)
            return Path(hf_hub_download(repository, path, local_files_only=not self.downloads))
        except Exception as error:  # the hub client raises its own errors and its HTTP library's
            raise UserError(f"{path} could not be downloaded from {repository}.\n{error}") from error


def open_session(model: Path | bytes, seed: int) -> InferenceSession:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a sentence on each core is faster than all cores on one
    with _LOADING:  # a session takes its seed from this global as it loads
        onnxruntime.set_seed(seed)
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
