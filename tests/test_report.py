"""report.html, predictions.csv, TensorBoard and notebooks."""

import shutil
from pathlib import Path

import imgnet
import numpy as np
import pytest
import torch
from helpers import COMMANDS, PLAIN, chrome, cli, random_arrays, read_csv, run, write_colours, write_images
from imgnet.report.heat import heat_maps
from lxml import html
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def page_of(folder):
    return html.fromstring(Path(folder, "report.html").read_text())


def section(page, title):
    [heading] = page.xpath("//h2[text()=$title]", title=title)
    return heading.xpath("following-sibling::div[1]")[0]


@pytest.fixture(scope="module")
def mislabelled(tmp_path_factory):
    data = tmp_path_factory.mktemp("mislabelled")
    write_colours(data / "train", {"<b>green": 30, "red": 30})
    write_colours(data / "val", {"<b>green": 19, "red": 20})
    write_images(data / "val", ["<b>green/<script>red.png"], "red")
    (data / "train/red/empty.jpg").touch()
    return imgnet.train(
        data, model="convnet", epochs=5, batch_size=8, out=tmp_path_factory.mktemp("run"), verbose=False
    )


def test_the_report_says_what_the_run_did(mislabelled):
    page = page_of(mislabelled.path)
    assert mislabelled.metrics["val"]["accuracy"] == 39 / 40
    assert page.find_class("score")[0].text_content() == "97.5% accuracy"
    assert "from 87.1% to 99.6%" in page.text_content()  # Wilson's interval for 39 of 40
    assert [cell.text or "" for cell in page.find_class("matrix")[0].iter("td")] == ["19", "1", "", "20"]
    assert [cell.text for cell in page.get_element_by_id("by-class").iter("td")][:5] == [
        "<b>green",
        "100.0%",
        "95.0%",
        "97.4%",
        "20",
    ]
    assert "val/<b>green/<script>red.png" in section(page, "Labels to check").text_content()
    assert "train/red/empty.jpg" in section(page, "Skipped files").text_content()
    assert len(section(page, "An augmented batch")) == 12
    assert not page.xpath("//script")
    assert all(link.startswith("data:") for link in page.xpath("//@href | //@src"))
    assert str(mislabelled.path.parent) not in (mislabelled.path / "report.html").read_text()


def test_predictions_csv_is_what_predict_gives(mislabelled):
    rows = read_csv(mislabelled.path / "predictions.csv")
    assert len(rows) == 40
    for row, found in zip(rows, mislabelled.model.predict([row["path"] for row in rows]), strict=True):
        assert (row["prediction"], float(row["confidence"])) == (
            found.label,
            pytest.approx(found.confidence, abs=1e-5),
        )


def test_any_run_gets_a_report():
    data = write_colours("data", {"blue": 20, "red": 20})
    run(*COMMANDS["binary"], data, "--epochs=2", "--out=out")
    assert cli("report", "out").stdout == "out/report.html\n"
    score = page_of("out").find_class("score")[0].text_content()

    shutil.copytree("out", "stopped", ignore=shutil.ignore_patterns("predictions.csv", "metrics.json"))
    imgnet.write_report("stopped")
    assert page_of("stopped").find_class("score")[0].text_content() == score
    assert "has not finished" in page_of("stopped").text_content()

    shutil.rmtree(data)
    imgnet.write_report("out")
    assert "no longer where" in page_of("out").text_content()


@pytest.mark.parametrize(
    ("noise", "reading"), [(0.3, "Over-fitting"), (0, "little to gain"), (0.5, "than guessing")]
)
def test_the_curves_are_read(noise, reading):
    pixels, labels = random_arrays(400)
    pixels[labels == 1] //= 2
    labels ^= np.random.default_rng(0).random(400) < noise
    trained = imgnet.train(
        (pixels, labels), model="mlp", size=8, epochs=30, keep="last", val_fraction=0.5, **PLAIN
    )
    assert reading in page_of(trained.path).find_class("findings")[0].text_content()


@pytest.mark.parametrize("model", ["mlp", "fastnet"])
def test_heat_lies_on_what_tells_the_class(model):
    pixels, labels = random_arrays(200, size=32)
    pixels //= 4
    pixels[labels == 1, 2:10, 22:30] = 255
    trained = imgnet.train((pixels, labels), model=model, epochs=4, weight_decay=5, report=False, **PLAIN)
    heat = heat_maps(trained.model, torch.from_numpy(pixels[1:20:2]), [1] * 10)
    assert heat[:, :12, 20:].mean() > 1.5 * heat[:, 16:, :16].mean()


def test_tensorboard_and_notebooks(photos):
    trained = imgnet.train(photos, model="convnet", epochs=3, tensorboard=True, report=False)
    events = EventAccumulator(str(trained.path / "tensorboard")).Reload().Scalars("val/loss")
    assert [(event.step, event.value) for event in events] == [
        (row["epoch"], pytest.approx(row["val_loss"])) for row in trained.history
    ]
    assert not (trained.path / "report.html").exists()
    shown = html.fromstring(trained._repr_html_())
    assert shown.findtext(".//pre") == trained.summary
    assert len(shown.xpath("//svg")) == 2


@pytest.mark.skipif(not shutil.which("chromedriver"), reason="no chromedriver")
def test_a_hundred_classes_fit_a_phone():
    pixels, labels = random_arrays(1000, classes=100)
    trained = imgnet.train(
        (pixels, [f"a_rather_long_name_for_class_{label}" for label in labels]), model="mlp", epochs=3
    )
    with chrome(width=360, height=740) as browser:
        browser.get((trained.path / "report.html").as_uri())
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
        assert browser.find_element("css selector", ".score").is_displayed()
        assert browser.find_element("css selector", "figure image").rect["width"] > 80
        assert browser.get_log("browser") == []
