"""Reading and writing ARPA files."""

import gzip
import math
import re
from array import array
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from pathlib import Path

import numpy as np

from ...core.errors import UserError
from ...core.files import atomic
from .tables import END, START, UNKNOWN, NgramTables, Table

MAX_NGRAMS = 50_000_000
NEVER = -99  # the format's logarithm of zero
NATS = math.log(10)  # in one of its units


def write_arpa(model: NgramTables, file: Path) -> None:
    vocabulary = np.array(model.vocabulary, object)
    with atomic(file) as draft, draft.open("w", encoding="utf-8", newline="\n") as out:
        out.write("\\data\\\n")
        out.writelines(f"ngram {words.shape[1]}={len(words)}\n" for words, _, _ in model.tables)
        for words, probabilities, backoffs in model.tables:
            out.write(f"\n\\{words.shape[1]}-grams:\n")
            for ngram, own, backoff in zip(vocabulary[words], probabilities / NATS, backoffs / NATS, strict=True):
                out.write(f"{own:.6f}\t{' '.join(ngram)}" + (f"\t{backoff:.6f}\n" if backoff else "\n"))
        out.write("\n\\end\\\n")


def read_arpa(file: Path) -> NgramTables:
    """Where the file has no <unk>, an unknown word is as likely as its rarest."""
    try:
        with (gzip.open if file.suffix == ".gz" else open)(file, "rb") as lines:
            return _parse(lines, file)
    except (EOFError, OSError, UnicodeDecodeError) as error:
        raise UserError(f"{file} is neither a KenLM binary nor an ARPA file in UTF-8 ({error}).") from None


def _parse(lines: Iterable[bytes], file: Path) -> NgramTables:
    """The lines are bytes, which split only at ASCII spaces: others may be part of a word."""
    numbers: defaultdict[bytes, int] = defaultdict(count().__next__)
    promised: dict[int, int] = {}
    sections: dict[int, tuple[array[int], array[float]]] = {}  # words; and probabilities and backoffs, in turn
    order = 0
    for number, line in enumerate(lines, 1):
        if not (cells := line.split()):
            continue
        if cells[0] == b"\\end\\":
            break
        if heading := len(cells) == 1 and re.fullmatch(rb"\\([1-9])-grams:", cells[0].removeprefix(BOM_UTF8)):
            words, values = sections[order := int(heading[1])] = array("i"), array("d")
        elif order:
            try:
                probability, backoff = float(cells[0]), float(cells[-1]) if len(cells) == order + 2 else 0.0
                if not (order < len(cells) <= order + 2 and probability <= 0 and abs(backoff) <= -NEVER):
                    raise ValueError
            except ValueError:
                raise UserError(f"{file}:{number} is not a log-probability, {order} word(s) and a backoff.") from None
            words.extend(map(numbers.__getitem__, cells[1 : order + 1]))
            values.extend((max(probability, NEVER), backoff))
        elif header := re.fullmatch(rb"\s*ngram\s+(\d)\s*=\s*(\d{1,15})\s*", line):
            promised[int(header[1])] = int(header[2])
            if sum(promised.values()) > MAX_NGRAMS:
                raise UserError(f"{file} has over {MAX_NGRAMS:,} n-grams. Give it as a binary: KenLM's build_binary.")
    spelled = {word.decode().lower() for word in numbers}
    if sorted(sections) != [*range(1, len(sections) + 1)] or not {START, END} <= spelled:
        raise UserError(f"{file} is not an ARPA file with {START} and {END}. For plain text, give corrector.text.")
    if any(2 * size != len(sections.get(length, ((), ()))[1]) for length, size in promised.items()):
        raise UserError(f"{file} does not hold as many n-grams as its header says. It may be cut short.")
    if UNKNOWN not in spelled:
        words, values = sections[1]
        words.append(numbers[UNKNOWN.encode()])
        values.extend((min((value for value in values[::2] if value > NEVER), default=0), 0))
    tables = [
        Table(np.asarray(words, np.int32).reshape(-1, length), *NATS * np.asarray(values).reshape(-1, 2).T)
        for length, (words, values) in sorted(sections.items())
    ]
    return NgramTables([word.decode() for word in numbers], tables)
