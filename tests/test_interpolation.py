"""What is kept of the encoder's change after training on synthetic speech."""

from types import SimpleNamespace

import pytest
import torch

from whisper_adapt.recipes.loader import load_recipe
from whisper_adapt.train.interpolation import EncoderInterpolation
from whisper_adapt.train.seq2seq.build import build_model


def effective(model, part):
    """The matrix that one layer applies, with its adapter."""
    (layer,) = [module for name, module in model.named_modules() if name.endswith(f".{part}.layers.0.fc1")]
    return (layer.weight + (layer.get_delta_weight("default") if hasattr(layer, "lora_A") else 0)).detach()


@pytest.mark.parametrize("method", ["lora", "full"])
@pytest.mark.parametrize(("synthetic", "kept"), [([True, True], 0.25), ([True, False], 1)])
def test_only_the_encoder_is_moved_back_and_only_after_synthetic_speech(checkpoint, method, synthetic, kept):
    recipe = load_recipe([f"train={{method: {method}, encoder_kept: 0.25, precision: fp32}}"])
    model = build_model(checkpoint, None, recipe, torch.device("cpu"))
    task = SimpleNamespace(recipe=recipe, clips=[SimpleNamespace(is_synthetic=one) for one in synthetic])
    interpolation, start = EncoderInterpolation(model, task), effective(model, "encoder")
    for weight in model.adapter().values():
        weight.data += 0.1
    encoder, decoder = effective(model, "encoder"), effective(model, "decoder")
    interpolation.apply()
    assert (encoder - start).abs().max() > 0.05
    torch.testing.assert_close(effective(model, "encoder") - start, kept * (encoder - start))
    assert torch.equal(effective(model, "decoder"), decoder)
