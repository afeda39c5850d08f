"""The manual's commands and links, without running them."""

import re
import shlex

import pytest
import typer
from support import ROOT

from whisper_adapt.commands.cli import app
from whisper_adapt.recipes.grid import load_grid

PAGES = {page: page.read_text(encoding="utf-8") for page in (*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md")))}
LINES = [
    line
    for text in PAGES.values()
    for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    if not block.startswith("#!/bin/bash")
    for line in block.replace("\\\n", " ").splitlines()
]


def test_no_line_has_what_zsh_would_expand_or_take_for_arguments():
    """Typed into zsh, a comment is more arguments."""
    assert not [line for line in LINES if re.search(r"[][{}*?!#]", re.sub(r"'[^']*'", "", line))]


@pytest.mark.parametrize("line", [line for line in LINES if re.search(r"whisper-adapt |lora\.py", line)])
def test_commands_have_options_and_keys_that_exist(line):
    words = shlex.split(
        re.split(r" [<>|] ", line.replace("train/lora.py", "whisper-adapt train").split("whisper-adapt ")[1])[0]
    )
    given = typer.main.get_command(app).commands[words[0]].make_context(words[0], words[1:]).params
    assert load_grid([one for one in given.get("settings") or () if one != "recipe=mine.yaml"]).recipes


def test_links_and_scripts_are_there():
    for page, text in PAGES.items():
        assert all((ROOT / script).is_file() for script in re.findall(r"\b(?:\w+/)+\w+\.py\b", text))
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            headings = re.findall(r"(?m)^#+ (.*)", PAGES[page.parent / file if file else page])
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            assert not anchor or anchor in anchors, (page.name, file, anchor)
