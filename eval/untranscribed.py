"""Speech in a long recording that its transcript leaves out, such as an introduction. Writing it down is no error."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from statistics import median

from rapidfuzz.distance import Levenshtein

from ..core.audio import read_audio
from ..core.text import spaced_words
from ..data_prep.align.letters import RELIABLE_RUN_BYTES, letters, matching_runs
from ..data_prep.align.segmenting import MIN_UNTRANSCRIBED
from ..data_prep.clip import Clip
from ..pipeline.transcript import Transcript, Word
from ..pipeline.vad import find_speech

MIN_BYTES = 25  # of letters that a passage has
MISHEARD_BYTES = 30  # of the transcript's letters, at most, that may be unmatched where the passage stands
EDGE_WORDS = 8  # at each end of the passage, which may be those letters misheard
FASTEST = 1.6  # times the recording's usual pace: invented text has no time in which to be said
SPOKEN_SHARE = 0.5  # of the passage's time, in which the VAD must find speech
DISTINCT_SHARE = 0.5  # of its runs of three words, or it is a loop


def scored_texts(clips: Sequence[Clip], transcripts: Sequence[Transcript]) -> list[str]:
    return [split_untranscribed(clip, transcript)[0] for clip, transcript in zip(clips, transcripts, strict=True)]


def split_untranscribed(clip: Clip, transcript: Transcript) -> tuple[str, str]:
    """The hypothesis to score, and the passages that were taken out of it.

    A passage is taken out only where the transcript goes on from before it to after it, and the audio shows that
    something was said there. So invented text and loops still count, and so does all that was misheard.
    """
    if not (clip.is_long and clip.text and (words := _timed_words(transcript))):
        return transcript.text, ""
    segments = [one for one in transcript.segments if one.end > one.start]
    pace = median(len(letters(one.text)) / (one.end - one.start) for one in segments) if segments else 0.0
    passages = (rows for rows in _insertions(clip.text, words) if _was_said(clip, words[rows.start : rows.stop], pace))
    if not (apart := {row for rows in passages for row in rows}):
        return transcript.text, ""
    kept = "".join(word.text for row, word in enumerate(words) if row not in apart)
    return kept.strip(), "".join(words[row].text for row in sorted(apart)).strip()


def _timed_words(transcript: Transcript) -> list[Word]:
    """Estimate word times, by sharing each segment's time out among its letters."""
    words = []
    for segment in transcript.segments:
        own = spaced_words(segment.text)
        step = (segment.end - segment.start) / max(1, sum(map(len, own)))
        times = (segment.start + step * reached for reached in accumulate(map(len, own), initial=0))
        words += [Word(text, *span) for text, span in zip(own, pairwise(times), strict=True)]
    return words


def _insertions(reference: str, words: Sequence[Word]) -> Iterator[range]:
    """Long runs of words for which the reference has nothing."""
    spelled = [letters(word.text) for word in words]
    written, spoken = letters(reference), "".join(spelled)
    owners = [row for row, word in enumerate(spelled) for _ in word] + [len(words)]
    runs = matching_runs(written, spoken)
    reliable = [(a, b, size) for a, b, size in runs if len(written[a : a + size].encode()) >= 2 * RELIABLE_RUN_BYTES]
    for (a, b, size), (c, d, _) in pairwise([(0, 0, 0), *reliable, (len(written), len(spoken), 0)]) if reliable else ():
        if len(written[a + size : c].encode()) > MISHEARD_BYTES or len(spoken[b + size : d].encode()) < MIN_BYTES:
            continue
        first, last = owners[b + size], min(owners[d] + 1, len(words))
        # With the matched letters of the two words in which the gap starts and ends.
        head, tail = b + size - owners.index(first), len("".join(spelled[:last])) - d
        wanted = written[max(0, a + size - head) : c + tail]
        cuts = [(i, j) for i in range(first, first + EDGE_WORDS) for j in range(last, last - EDGE_WORDS, -1) if i < j]
        kept = {(i, j): "".join(spelled[first:i] + spelled[j:last]) for i, j in cuts}
        i, j = min(cuts, key=lambda cut: Levenshtein.distance(wanted, kept[cut]))
        if len("".join(spelled[i:j]).encode()) >= MIN_BYTES:
            yield range(i, j)


def _was_said(clip: Clip, passage: Sequence[Word], pace: float) -> bool:
    seconds, spelled = sum(word.end - word.start for word in passage), [letters(word.text) for word in passage]
    triples = list(zip(spelled, spelled[1:], spelled[2:], strict=False))
    if seconds < MIN_UNTRANSCRIBED or len("".join(spelled)) > FASTEST * pace * seconds:
        return False
    if len(set(triples)) < DISTINCT_SHARE * len(triples):
        return False
    audio = read_audio(clip.audio, clip.start + passage[0].start, clip.start + passage[-1].end, clip.channel)
    return sum(end - start for start, end in find_speech(audio)) >= SPOKEN_SHARE * seconds
