"""An ARPA file as our n-gram model."""

import gzip
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, reduce
from itertools import count
from pathlib import Path

import numpy as np

from ..core.errors import UserError
from ..pipeline.correctors.ngram_model import END, START, UNKNOWN, Ngrams, extended, fold_word, word_keys

MAX_NGRAMS = 50_000_000


def read_arpa(file: Path) -> Ngrams:
    """Words lose their case. Where the file has no <unk>, an unknown word is as likely as its rarest."""
    try:
        with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8-sig") as lines:
            return _parse(lines, file)
    except (EOFError, OSError, UnicodeDecodeError) as error:
        raise UserError(f"{file} is neither a KenLM binary nor an ARPA file in UTF-8 ({error}).") from None


def _parse(lines: Iterable[str], file: Path) -> Ngrams:
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    number_of = cache(lambda word: numbers[fold_word(word)])
    promised: dict[int, int] = {}
    sections: dict[int, tuple[array[int], array[float]]] = {}  # words; and probabilities and backoffs, in turn
    order = 0
    for number, line in enumerate(lines, 1):
        if not (cells := re.findall(r"[^ \t\n]+", line)):  # other spaces may be part of a word
            continue
        if cells[0] == "\\end\\":
            break
        if heading := cells[0][0] == "\\" and re.fullmatch(r"\\([1-9])-grams:", cells[0]):
            words, values = sections[order := int(heading[1])] = array("i"), array("f")
        elif order:
            try:
                probability, backoff = map(float, [cells[0], *(cells[order + 1 :] or "0")])
                if len(cells) <= order or not (probability <= 0 and math.isfinite(backoff)):
                    raise ValueError
            except ValueError:
                raise UserError(f"{file}:{number} is not a log-probability, {order} word(s) and a backoff.") from None
            words.extend(map(number_of, cells[1 : order + 1]))
            values.extend((max(probability, -99), backoff))
        elif header := re.fullmatch(r"\s*ngram\s+(\d)\s*=\s*(\d{1,15})\s*", line):
            promised[int(header[1])] = int(header[2])
            if sum(promised.values()) > MAX_NGRAMS:
                raise UserError(f"{file} has over {MAX_NGRAMS:,} n-grams. Give it as a binary: KenLM's build_binary.")
    if 1 not in sections or not {START, END} <= numbers.keys():
        raise UserError(f"{file} is not an ARPA file with {START} and {END}. For plain text, give corrector.text.")
    if any(2 * size != len(sections.get(length, ((), ()))[1]) for length, size in promised.items()):
        raise UserError(f"{file} does not hold as many n-grams as its header says. It may be cut short.")
    hashed = word_keys(numbers)
    keys = [reduce(extended, hashed[np.asarray(w)].reshape(-1, length).T) for length, (w, _) in sections.items()]
    weights = [np.asarray(own).reshape(-1, 2) * math.log(10) for _, own in sections.values()]
    if UNKNOWN not in numbers:
        unigrams = np.asarray(sections[1][1])[::2]
        keys.append(word_keys([UNKNOWN]))
        weights.append(np.array([[unigrams[unigrams > -99].min(initial=0) * math.log(10), 0]]))
    return Ngrams.of(max(sections), np.concatenate(keys), *np.concatenate(weights).T)
