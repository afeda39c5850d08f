"""The spotter has no model to train, only an offset for each term."""

from dataclasses import replace

from ...pipeline.correctors.base import CorrectorConfig
from .base import CorrectorTrainer, TrainingData


class Trainer(CorrectorTrainer):
    learns_from_validation = True

    def configure(self, config: CorrectorConfig, data: TrainingData) -> CorrectorConfig:
        return replace(config, offsets=data.offsets)
