"""The commands and the Python of each job's page, on small data."""

import re
import shlex
from pathlib import Path

import pytest
from helpers import PREDICTORS, noisy, run, write_colours, write_images
from imgnet.cli import app
from object_scenes import write_scenes

DOCS = Path(__file__).parents[1] / "docs"
# So that each takes seconds.
SHORTER = {
    "cells/": ["--size=96", "--epochs=1"],
    "photos/": ["--size=42"],
    "parts/": ["--size=42"],
    "leaves/": ["--size=42"],
}


def write_data():
    write_colours("photos", {"blue": 12, "red": 12}), write_colours("kept-back", {"blue": 2, "red": 2})
    write_images("new-photos", ["a.jpg", "b.png"], "red")
    write_scenes(Path("cells"), range(12))
    write_images("parts/good", [f"p{part}_{shot}.jpg" for part in range(12) for shot in "12"], "blue")
    write_images("parts/defect", [f"p{part}_{shot}.jpg" for part in range(12, 20) for shot in "12"], "red")
    Path("leaves").mkdir()
    kinds = [("red", "rust;miner"), ("blue", "rust"), ("green", "")] * 10
    for number, (colour, _) in enumerate(kinds):
        noisy(colour, number).save(f"leaves/{number}.jpg")
    rows = [f"{number}.jpg,{tags}\n" for number, (_, tags) in enumerate(kinds)]
    Path("leaves/labels.csv").write_text("file,tags\n" + "".join(rows))


def run_command(words):
    if words[0] == "imgnet_predict":
        return run(*PREDICTORS["binary"], *words[1:]).returncode
    if words[1] == "train":
        words += SHORTER[words[2]] + ["--time=5"] * ("--time" in words)
    return app(words[1:], standalone_mode=False)


@pytest.mark.parametrize(
    "pages", [("classify", "deploy"), ("inspect",), ("count",), ("tag",), ("improve",)], ids="-".join
)
def test_a_job_s_page_can_be_followed(pages, hub_weights, capfd):
    hub_weights("timm/vit_small_patch14_dinov2.lvd142m")
    write_data()
    for page in pages:
        blocks = re.findall(r"```(sh|python)\n(.*?)```", (DOCS / f"jobs/{page}.md").read_text(), re.DOTALL)
        assert blocks
        for language, code in blocks:
            if language == "python":
                exec(code, {})
                continue
            for line in code.splitlines():
                assert not run_command(shlex.split(line, comments=True)), (line, capfd.readouterr().err)


def test_every_link_leads_somewhere():
    for page in [DOCS.parent / "README.md", *DOCS.rglob("*.md")]:
        for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if heading else [""]
            assert heading in {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}, (
                page.name,
                file,
                heading,
            )
