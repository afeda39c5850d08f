"""The spotter has no model to train, only the calibration of its odds."""

from dataclasses import replace

from ...pipeline.correctors.base import CorrectorConfig
from .base import CorrectorTrainer, TrainingData


class Trainer(CorrectorTrainer):
    learns_from_validation = True

    def configure(self, config: CorrectorConfig, data: TrainingData) -> CorrectorConfig:
        return replace(config, scale=data.odds.scale, offsets=data.odds.offsets)
