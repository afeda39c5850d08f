"""Commands with several terms: the value of each slot of the vocabulary, with a confidence."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from .matching import Matcher, Matchers
from .n_best import posteriors
from .transcript import Segment, SlotValue, Transcript


def values_in(text: str, matcher: Matcher) -> dict[str, list[str]]:
    """Return the terms of each slot that the text names, in the order in which they are said."""
    values = defaultdict(list)
    for term in matcher.find_all(text):
        if term.slot:
            values[term.slot].append(term.text)
    return values


def command_in(text: str, matcher: Matcher) -> dict[str, str]:
    """Return the value of each slot that has one. Of several, it is the last, as speakers correct themselves."""
    return {slot: values[-1] for slot, values in values_in(text, matcher).items()}


def with_slots(transcript: Transcript, matchers: Matchers) -> Transcript:
    """Fill the slots of each segment. The transcript takes each value from the last segment that has one."""
    if not (slots := matchers.slots):
        return transcript
    segments = tuple(replace(one, slots=_filled(one, matchers[one.language], slots)) for one in transcript.segments)
    whole = {}
    for slot in slots:
        found = [segment.slots[slot] for segment in segments]
        empty = min(found, key=lambda one: one.confidence, default=SlotValue(None, 1.0))
        whole[slot] = next((one for one in reversed(found) if one.value), empty)
    return replace(transcript, segments=segments, slots=whole)


def _filled(segment: Segment, matcher: Matcher, slots: Sequence[str]) -> dict[str, SlotValue]:
    """The values are those of the segment's text. Its N-best list votes on their confidence."""
    votes = Counter[tuple[str, str | None]]()
    for text, weight in posteriors(segment, least_odds=0).items():
        values = values_in(text, matcher)
        for slot in slots:
            named: Sequence[str | None] = values.get(slot) or [None]
            votes.update({(slot, value): weight * named.count(value) / len(named) for value in named})
    command = command_in(segment.text, matcher)
    return {slot: SlotValue(command.get(slot), min(votes[slot, command.get(slot)], 1.0)) for slot in slots}
