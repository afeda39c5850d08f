import pytest

from whisper_adapt.core.errors import UserError
from whisper_adapt.core.yaml_files import parse_yaml
from whisper_adapt.recipes.loader import FIELDS, SHIPPED, dump_recipe, flatten, load_recipe
from whisper_adapt.recipes.schema import Recipe


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("train.epoch=3", "Did you mean train.epochs"),
        ("lr=1e-3", "Did you mean train.lr"),
        ("train.learning_rate=1e-3", "Did you mean train.lr"),
        ("trian.batch_size=3", "Did you mean train.batch_size"),
        ("data=corpus", "It is a section, with data.path"),
        ("train.epochs=0", "train.epochs=0: Input should be greater"),
        ("train.lr=nan", "train.lr=nan"),
        ("augment.snr=20,5", "lower bound comes first"),
        ("windows.packed=0.9", "more than 1"),
        ("eval.normalizer=icao", "'aviation'"),
        ("recipe=cokpit", "Did you mean cockpit"),
        ("cockpit", "not key=value"),
        ("train={lr: 1, lr: 2}", "repeats the key lr"),
        ("data.language=[de,", "not valid YAML"),
    ],
)
def test_mistakes_are_named(setting, message):
    with pytest.raises(UserError, match=message):
        load_recipe([setting])


@pytest.mark.parametrize(("value", "languages"), [("no", ("no",)), ("[de,en]", ("de", "en")), ("de, en", ("de", "en"))])
def test_languages_as_people_type_them(value, languages):
    assert load_recipe([f"data.language={value}"]).data.language == languages


def test_a_users_recipe_extends_a_shipped_one(tmp_path):
    text = (
        "extends: cockpit\ndata:\n  path: my ${corpus} #2\ntrain:\n  lr: 1e-4\nlora:\nnormalize:\n  fillers: [gell]\n"
    )
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-16")
    recipe = load_recipe([f"recipe={tmp_path / 'mine.yaml'}", "augment.chance.radio=1"])
    assert (recipe.name, recipe.data.path, recipe.train.lr) == ("mine", (str(tmp_path / "my ${corpus}"),), 1e-4)
    assert (recipe.eval.normalizer, recipe.augment.chance.radio) == ("aviation", 1)
    assert recipe.synth.phrases == SHIPPED.resolve() / "phrases/cockpit.yaml"
    assert recipe.normalize.rules().filler_words("de") == ["gell"]


def test_a_dumped_recipe_loads_the_same(tmp_path):
    recipe = load_recipe(["recipe=cockpit", "data.language=no", "train.lr=1e-5", "normalize.replacements={'null': on}"])
    (tmp_path / "recipe.yaml").write_text(dump_recipe(recipe), encoding="utf-8")
    assert load_recipe([f"recipe={tmp_path / 'recipe.yaml'}"]) == recipe


def test_text_switches_the_ngram_model_on_over_a_runs_recipe(tmp_path):
    (tmp_path / "recipe.yaml").write_text(dump_recipe(Recipe()), encoding="utf-8")
    settings = [f"recipe={tmp_path / 'recipe.yaml'}", "corrector.text=text.txt"]
    assert load_recipe(settings).corrector.mode == "ngram"
    assert load_recipe([*settings, "corrector.mode=none"]).corrector.mode == "none"
    with pytest.raises(UserError, match="need mode=ngram"):
        load_recipe(["recipe=industrial", "corrector.text=text.txt"])


def test_a_run_that_is_named_like_its_model_can_resume(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small").mkdir()
    (tmp_path / "small/recipe.yaml").touch()
    assert load_recipe(["model=small", "out=small"]).model == "small"
    assert load_recipe(["model=small"]).model == str(tmp_path / "small")


def test_a_recipe_cannot_extend_itself(tmp_path):
    (tmp_path / "a.yaml").write_text("extends: a.yaml")
    with pytest.raises(UserError, match="extends itself"):
        load_recipe([f"recipe={tmp_path / 'a.yaml'}"])


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_recipes_hold_only_what_differs(path):
    defaults, values = (flatten(recipe.model_dump()) for recipe in (Recipe(), load_recipe([f"recipe={path.stem}"])))
    assert not [key for key in flatten(parse_yaml(path.read_text(), "")) if values[key] == defaults[key]]


def test_the_manual_lists_every_key():
    manual = (SHIPPED.parent / "docs/recipes.md").read_text(encoding="utf-8")
    assert not [key for key in FIELDS if f"`{key}`" not in manual]
