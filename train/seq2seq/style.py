"""Truecasing and punctuation restoration by the teacher, for transcripts that lack them. No word is changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from torch import Tensor

from ...core.text import capitalized, spaced_words
from ...core.tokens import Tokens
from ...core.window import MAX_LABEL_TOKENS
from ...data_prep.clip import Clip
from ...data_prep.style import MARKS, SENTENCE_ENDS, Lacking, with_opening_marks
from .teacher import Teacher

PASSES = 3  # at most: each decides every word at once, given what the last one decided
MIN_MARK_PROBABILITY = 0.5  # of all marks together, between two words
MIN_FINAL_ODDS = 0.1  # of a mark against the end token, after the last word
MIN_CAPITAL_PROBABILITY = 0.2  # within a sentence. Below it the teacher has not recognized the word


def restore_style(teacher: Teacher, clips: Sequence[Clip], lacking: Sequence[Lacking]) -> Iterator[tuple[int, str]]:
    """Yield each clip's index, and its text with what it lacks as the teacher would write it for this audio."""
    marks = _mark_tokens(teacher.tokenizer)
    for encoded in teacher.encode(clips, "sketched"):
        batch = [clips[index] for index in encoded.indices]
        drafts = [Draft.of(clips[index], lacking[index], teacher.tokenizer) for index in encoded.indices]
        for _ in range(PASSES):
            texts = [draft.tokens()[0] for draft in drafts]
            found = teacher.probabilities(batch, texts, encoded)
            revised = [draft.revised(own.cpu(), marks) for draft, own in zip(drafts, found, strict=True)]
            if revised == drafts:
                break
            drafts = revised
        yield from zip(encoded.indices, (draft.text for draft in drafts), strict=True)


def _mark_tokens(tokenizer: Tokens) -> dict[int, str]:
    """Return the marks that are one token each. French puts a space before some."""
    spelled = ((tokenizer.special.encode(space + mark), mark) for mark in MARKS for space in ("", " "))
    return {tokens[0]: mark for tokens, mark in spelled if len(tokens) == 1}


@dataclass(frozen=True)
class Draft:
    """A transcript, with the case that was chosen for each word and the mark that was chosen to follow it."""

    clip: Clip
    lacking: Lacking
    tokenizer: Tokens
    words: list[str]  # each with the space before it
    marks: list[str]

    @classmethod
    def of(cls, clip: Clip, lacking: Lacking, tokenizer: Tokens) -> Draft:
        """A capital at the start shows the teacher that the text has them."""
        first, *rest = spaced_words(clip.text)
        first = capitalized(first, clip.language) if lacking.capitals else first
        return cls(clip, lacking, tokenizer, [first, *rest], [""] * (1 + len(rest)))

    @property
    def text(self) -> str:
        text = "".join(word + mark for word, mark in zip(self.words, self.marks, strict=True)).strip()
        return with_opening_marks(text) if self.lacking.marks and self.clip.language == "es" else text

    def tokens(self) -> tuple[list[int], list[tuple[int, int]]]:
        """Return as many tokens as the decoder holds, and where each word starts and ends among them."""
        tokens, spans, encode = list[int](), [], self.tokenizer.special.encode
        for word, mark in zip(self.words, self.marks, strict=True):
            start = len(tokens)
            tokens += encode(word)
            spans.append((min(start, MAX_LABEL_TOKENS), min(len(tokens), MAX_LABEL_TOKENS)))
            tokens += encode(mark)
        return tokens[:MAX_LABEL_TOKENS], spans

    def revised(self, probabilities: Tensor, mark_tokens: dict[int, str]) -> Draft:
        """Choose every case and mark again, from the teacher's distribution at each token of this draft."""
        given, special = spaced_words(self.clip.text), self.tokenizer.special
        words, marks, starts_sentence = [], [], True
        for place, (word, (start, end)) in enumerate(zip(given, self.tokens()[1], strict=True), 1):
            capital = capitalized(word, self.clip.language) if self.lacking.capitals else word
            as_given, as_capital = probabilities[start, [special.encode(one)[0] for one in (word, capital)]].tolist()
            words.append(capital if starts_sentence or as_capital > max(as_given, MIN_CAPITAL_PROBABILITY) else word)
            if not self.lacking.marks or word[-1] in MARKS:
                marks.append("")
            elif place < len(given):
                marks.append(_likeliest(mark_tokens, probabilities[end], MIN_MARK_PROBABILITY))
            else:
                final = {token: mark for token, mark in mark_tokens.items() if mark in SENTENCE_ENDS}
                marks.append(_likeliest(final, probabilities[end], MIN_FINAL_ODDS * probabilities[end, special.eot]))
            starts_sentence = (word + marks[-1])[-1] in SENTENCE_ENDS
        return Draft(self.clip, self.lacking, self.tokenizer, words, marks)


def _likeliest(mark_tokens: dict[int, str], probabilities: Tensor, threshold: float | Tensor) -> str:
    """Return the likeliest mark, if all of them together are likelier than the threshold."""
    own = probabilities[list(mark_tokens)]
    return list(mark_tokens.values())[own.argmax()] if own.sum() > threshold else ""
