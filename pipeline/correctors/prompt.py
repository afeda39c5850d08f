"""What a language model is asked, as tokens. Training and serving both take them from llama.cpp's tokenizer."""

import weakref
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import UserError

if TYPE_CHECKING:
    from llama_cpp import Llama

NO_TERM = "none"
SENTENCE_INSTRUCTION = "Write something that a person might say, in lower case and without punctuation."
MAX_TEXT_TOKENS = 256  # of a question, and of an answer
QUESTION, ANSWER = "\ue000", "\ue001"  # mark their places in a chat template


def term_instruction(terms: Sequence[str]) -> str:
    """Return term mode's prompt for a model that is paired as it is."""
    return (
        "Speech recognition wrote the line below, perhaps with errors of sound. "
        f"The listed terms are: {'; '.join(terms)}. "
        f'Reply with the listed term that the speaker said, or with "{NO_TERM}" if they said none.\n\n'
    )


def require_llama() -> None:
    if find_spec("llama_cpp") is None:
        raise UserError("The GGUF corrector needs llama-cpp-python. In a checkout: pip install '.[corrector]'")


@cache
def _silence() -> object:
    """llama.cpp warns of harmless things even when it is not verbose. The cache keeps the callback alive."""
    import llama_cpp

    callback = llama_cpp.llama_log_callback(lambda *_: None)
    llama_cpp.llama_log_set(callback, None)
    return callback


def open_gguf(file: Path, **options: Any) -> Llama:
    require_llama()
    from llama_cpp import Llama

    _silence()
    try:
        llama = Llama(str(file), verbose=False, **options)
    except ValueError:
        raise UserError(f"llama.cpp cannot load {file}. It is missing, damaged, or not a language model.") from None
    weakref.finalize(llama, llama._stack.close)  # its own destructor fails noisily once Python is shutting down
    return llama


class Prompt:
    """The model's chat template around an instruction. Only the template can make special tokens."""

    def __init__(self, file: Path, instruction: str) -> None:
        self._vocabulary = vocabulary = open_gguf(file, vocab_only=True)
        head, _, rest = self._layout().partition(QUESTION)
        self.prefix = [*self.encode(head, special=True), *self.encode(instruction)]
        if vocabulary._model.add_bos_token() and self.prefix[0] != vocabulary.token_bos():
            self.prefix.insert(0, vocabulary.token_bos())
        between, _, after = rest.partition(ANSWER)
        self._between = self.encode(between, special=True)
        self._end = [*self.encode(after.strip(), special=True), vocabulary.token_eos()][0]

    def encode(self, text: str, *, special: bool = False) -> list[int]:
        return self._vocabulary.tokenize(text.encode(errors="replace"), add_bos=False, special=special)

    def question(self, hypothesis: str) -> list[int]:
        """The tokens between the prefix and the answer."""
        return [*self.encode(" ".join(hypothesis.split()))[:MAX_TEXT_TOKENS], *self._between]

    def answer(self, text: str) -> tuple[int, ...]:
        return *self.encode(text)[:MAX_TEXT_TOKENS], self._end

    def _layout(self) -> str:
        from llama_cpp.llama_chat_format import Jinja2ChatFormatter

        if not (template := self._vocabulary.metadata.get("tokenizer.chat_template")):
            return f"{QUESTION}\n{ANSWER}"
        model = self._vocabulary._model
        ends = model.token_bos(), model.token_eos()
        first, last = (model.token_get_text(token) if token >= 0 else "" for token in ends)
        chat: Any = [{"role": "user", "content": QUESTION}, {"role": "assistant", "content": ANSWER}]
        return Jinja2ChatFormatter(template, last, first, add_generation_prompt=False)(messages=chat).prompt
