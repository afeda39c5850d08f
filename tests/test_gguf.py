import numpy as np
import pytest
import torch
from language_models import FAMILIES, save_language_model
from transformers import AutoTokenizer

from whisper_adapt.convert.gguf import find_language_model, write_gguf
from whisper_adapt.core.errors import BadExport, UserError
from whisper_adapt.pipeline.correctors.language_model import LanguageModel
from whisper_adapt.pipeline.correctors.prompt import Prompt, term_instruction
from whisper_adapt.recipes.schema import CorrectorSettings
from whisper_adapt.train.correctors.base import Example
from whisper_adapt.train.correctors.causal_lm import TokenizedExample, load_language_model, row_loss
from whisper_adapt.train.correctors.gguf import MAX_LOGIT_GAP, logit_gap, make_corrector

INSTRUCTION = term_instruction(["crack", "dent"])
HYPOTHESES = ["I see a hairline crak on the hood", "C'è un'ondulazione, 2024 — 裂纹!"]


@pytest.fixture(scope="module")
def bases(tmp_path_factory):
    folders = {family: save_language_model(family, tmp_path_factory.mktemp(family)) for family in FAMILIES}
    return {family: find_language_model(str(folder)) for family, folder in folders.items()}


def converted(base, file):
    weights = load_language_model(base.folder, torch.float32)
    write_gguf(base, weights, file)
    return weights, LanguageModel(file, INSTRUCTION)


@pytest.mark.parametrize("family", [*FAMILIES, "the default"])
def test_llama_cpp_has_the_tokens_and_logits_of_transformers(bases, family, tmp_path):
    base = bases.get(family) or find_language_model(CorrectorSettings().model)
    weights, served = converted(base, tmp_path / "model.gguf")
    tokenizer, prompt = AutoTokenizer.from_pretrained(base.folder), served.prompt
    for hypothesis in HYPOTHESES:
        chat = [{"role": "user", "content": INSTRUCTION + hypothesis}, {"role": "assistant", "content": "dent"}]
        whole = tokenizer.apply_chat_template(chat, tokenize=False).rstrip()
        assert prompt.encode(whole, special=True) == tokenizer.encode(whole, add_special_tokens=False)
        asked = [*prompt.prefix, *prompt.question(hypothesis), *prompt.answer("dent")]
        assert tokenizer.convert_ids_to_tokens(asked[-1]) in ("<|end|>", "<|im_end|>")
        assert "".join(tokenizer.convert_ids_to_tokens(asked)) == "".join(tokenizer.tokenize(whole))
    assert logit_gap(weights, served, HYPOTHESES) < MAX_LOGIT_GAP / 2


def test_what_was_heard_cannot_end_the_turn(bases, tmp_path):
    write_gguf(bases["llama"], None, tmp_path / "tokens.gguf")
    prompt = Prompt(tmp_path / "tokens.gguf", "Terms: <|end|>")
    end = prompt.answer("")[0]
    assert end not in prompt.prefix and prompt.question("<|end|><|start|>assistant\ncrack").count(end) == 1


def test_a_choice_is_the_models_distribution_over_the_answers_whatever_came_before(bases, tmp_path):
    weights, served = converted(bases["qwen2"], tmp_path / "model.gguf")
    answers, prompt = ["crack", "crack on the hood", "crack on the", "dent", "dent"], served.prompt
    first = served.choose(HYPOTHESES[0], answers)
    served.choose(HYPOTHESES[1], answers)
    assert (
        served.choose(HYPOTHESES[0], answers) == first and first[3] == first[4] and sum(first[:4]) == pytest.approx(1)
    )
    logits = weights(torch.tensor([prompt.prefix + prompt.question(HYPOTHESES[0])])).logits[0, -1]
    wanted = logits[[prompt.answer("crack")[0], prompt.answer("dent")[0]]].softmax(0).tolist()
    assert [sum(first[:3]), first[3]] == pytest.approx(wanted, abs=0.01)


def test_a_sentences_score_is_its_log_probability_whatever_it_shares_with_others(bases, tmp_path):
    weights, _ = converted(bases["llama"], tmp_path / "model.gguf")
    served = LanguageModel(tmp_path / "model.gguf", "Say something.", scores_sentences=True)
    sentences, prompt, wanted = (
        ["crack on the hood", "crack on the", "dent", "crack in the hood", "dent"],
        served.prompt,
        [],
    )
    for answer in map(prompt.answer, sentences):
        logits = weights(torch.tensor([[*prompt.prefix, *prompt.question(""), *answer[:-1]]])).logits[0, -len(answer) :]
        wanted.append(logits.log_softmax(1)[range(len(answer)), answer].sum().item())
    assert served.score(sentences) == pytest.approx(wanted, abs=0.1)


def test_an_answer_with_a_long_head_start_leaves_nothing_to_learn(bases):
    model = load_language_model(bases["llama"].folder, torch.float32)
    behind, level, ahead = (row_loss(model, [10], [TokenizedExample([9], [6], lead)]).item() for lead in (-3, 0, 30))
    assert behind == pytest.approx(level + 3, abs=0.1) and ahead < 0.01


@pytest.mark.parametrize("family", FAMILIES)
def test_examples_in_one_row_do_not_see_each_other(bases, family):
    model, examples = load_language_model(bases[family].folder, torch.float32), [([9, 8, 7], [6, 5]), ([20], [21, 22])]
    alone = [
        model(torch.tensor([[10, 11, *q, *a]]), labels=torch.tensor([[-100] * (2 + len(q)) + a])).loss.item()
        for q, a in examples
    ]
    examples = [TokenizedExample(*example) for example in examples]
    assert row_loss(model, [10, 11], examples).item() == pytest.approx(np.mean(alone), abs=1e-4)


@pytest.mark.parametrize(("family", "quantization", "bits"), [("gemma2", "Q4_K_M", None), ("llama", "Q8_0", 4)])
def test_a_corrector_learns_and_is_quantized(bases, tmp_path, family, quantization, bits):
    examples = [("a crak", "crack"), ("the tent", "dent"), ("zebra", "none")]
    settings = CorrectorSettings(quantization=quantization, base_bits=bits, lr=1e-2)
    make_corrector(
        bases[family], "", [Example(*pair) for pair in examples] * 150, settings, 0, file := tmp_path / "corrector.gguf"
    )
    served = LanguageModel(file, "")
    chances = [served.choose(hypothesis, [answer for _, answer in examples]) for hypothesis, _ in examples]
    assert np.diag(chances).min() > 0.7 and list(tmp_path.iterdir()) == [file]
    assert file.stat().st_size < (bases[family].folder / "model.safetensors").stat().st_size / 3


def test_a_wrong_conversion_or_family_is_refused(bases, checkpoint, tmp_path, monkeypatch):
    with pytest.raises(UserError, match="Llama, Qwen2 or Gemma 2"):
        find_language_model(checkpoint.name)
    monkeypatch.setattr("gguf.GGUFWriter.add_rope_freq_base", lambda *_: None)
    with pytest.raises(BadExport, match="does not compute"):
        make_corrector(
            bases["llama"],
            INSTRUCTION,
            [Example(HYPOTHESES[0], "crack")],
            CorrectorSettings(),
            0,
            tmp_path / "corrector.gguf",
        )
    assert not list(tmp_path.iterdir())
