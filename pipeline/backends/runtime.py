"""What the backends of every model family share: how a loaded model is spread over the cores."""

from abc import ABC, abstractmethod
from pathlib import Path

from ...core.errors import UserError
from ...core.hardware import cores

MAX_REPLICAS, MAX_THREADS = 16, 8
BYTES_A_THREAD = 2**25  # of weights; with less, threads mostly wait for each other
CPU_BATCH = 8  # windows


class Runtime(ABC):
    """With `many`, it runs a replica on each core for throughput. Without, it runs one for the lowest latency."""

    def __init__(self, weights: Path, *, many: bool) -> None:
        self.folder = weights.parent
        # Replicas with few threads decode more a second than one with many, and share their weights.
        self.device, self.replicas, self.batch_size = "cpu", min(cores(), MAX_REPLICAS) if many else 1, CPU_BATCH
        worthwhile = weights.stat().st_size // BYTES_A_THREAD
        self.threads = max(1, min(cores() // self.replicas, MAX_THREADS, worthwhile))

    @abstractmethod
    def warm_up(self) -> None:
        """Decode a moment of silence, which loads what is loaded on first use, and shows whether the device works."""

    def _unloadable(self, error: Exception) -> UserError:
        return UserError(f"{self.folder} does not load ({error}). Copy or export the model again.")
