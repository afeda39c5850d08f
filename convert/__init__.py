"""From adapters and checkpoints to CTranslate2 models."""
