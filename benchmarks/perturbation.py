"""Text with the slips that the industrial paper gives its corrector: wrong and lost letters, split and merged words."""

import random

VERSIONS = 12  # of each sentence
SLIPS = (0.03, 0.25)  # for each character, from the lightest version to the heaviest


def perturb(text: str, rng: random.Random) -> list[str]:
    """Versions of a text, from one slip to many."""
    low, high = SLIPS
    rates = (low + (high - low) * number / (VERSIONS - 1) for number in range(VERSIONS))
    return [_slipped(text, max(1, round(rate * len(text))), rng) for rate in rates]


def _slipped(text: str, slips: int, rng: random.Random) -> str:
    characters, letters = list(text), [character.lower() for character in text if character.isalpha()] or [""]
    for place in rng.sample(range(len(text)), min(slips, len(text))):
        own = characters[place]
        characters[place] = "" if own == " " else rng.choices([rng.choice(letters), "", f"{own} "], [3, 2, 1])[0]
    return " ".join("".join(characters).split())
