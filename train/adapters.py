"""Adding a new LoRA adapter to a model."""

import dataclasses
from typing import Any

from peft import LoraConfig, get_peft_model

from ..core.errors import UserError, suggest
from ..recipes.schema import Lora

OWN_OPTIONS = {"r": "lora.rank", "lora_alpha": "lora.alpha", "target_modules": "lora.layers"}
# The others, such as PiSSA, also change the base weights, into which the adapter could then not be merged.
INITS = (True, "gaussian", "orthogonal")


def with_lora(model: Any, lora: Lora, layers: list[str] | str) -> Any:
    """`layers` are the ends of the adapted layers' names, or a pattern for the whole names."""
    known = [field.name for field in dataclasses.fields(LoraConfig)]
    for name in lora.options:
        if name in OWN_OPTIONS:
            raise UserError(f"lora.options: set {OWN_OPTIONS[name]} instead of {name}.")
        if name not in known:
            raise UserError(f"lora.options: peft's LoraConfig has no {name}.{suggest(name, known)}")
    if lora.options.get("init_lora_weights", True) not in INITS:
        raise UserError("lora.options: init_lora_weights must be true, gaussian or orthogonal, which keep the base.")
    try:
        config = LoraConfig(r=lora.rank, lora_alpha=lora.alpha, target_modules=layers, **lora.options)  # type: ignore[arg-type]
        return get_peft_model(model, config)
    except (AttributeError, NotImplementedError, TypeError, ValueError) as error:
        raise UserError(f"lora.options: peft refuses them ({error}).") from None
