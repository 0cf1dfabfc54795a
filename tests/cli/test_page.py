import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regscale as rs

pytestmark = pytest.mark.filterwarnings("ignore::regscale.RegscaleWarning")
NAMES = ["<script>alert(1)</script>", "$a_{", "年齢 & возраст"]
LEVELS = ['<img src="x" onerror=alert(1)>', "</svg><b>$^$", "{{ 7 * 7 }}" + "w" * 150]
QUICK = "--terms linear"


def table(n=150):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n, 2)), columns=NAMES[:2])
    frame[NAMES[2]] = rng.choice(LEVELS, n)
    eta = frame[NAMES[0]] + frame[NAMES[1]] + (frame[NAMES[2]] == LEVELS[0])
    return frame.assign(y=eta + rng.normal(size=n))


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    path, frame = tmp_path_factory.mktemp("page") / "r.html", table()
    frame.loc[7, NAMES[0]] = 1e4  # for a warning that names it
    return path, rs.Study(frame.rename(columns={"y": "<i>y"}), "<i>y").report(path, gain=0.02)


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_in_a_browser(page, width):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        tab, requests, troubles = browser.new_page(viewport={"width": width, "height": 800}), [], []
        tab.on("request", lambda request: requests.append(request.url))
        for event in "console", "pageerror", "dialog":
            tab.on(event, lambda what: troubles.append(str(what)))
        tab.goto(page[0].as_uri(), wait_until="networkidle")
        assert ([url for url in requests if not url.startswith("data:")], troubles) == (
            [page[0].as_uri()],
            [],
        )
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert tab.locator("script, img, b, i").count() == 0
        text, drawn = tab.inner_text("body"), tab.locator("svg text").all_text_contents()
        assert all(each in text for each in (*NAMES, *page[1].answers, *page[1].warnings))
        assert {*NAMES, LEVELS[1], "RMSE"} <= set(drawn)
        assert tab.pdf().startswith(b"%PDF")


def test_the_page_is_small_and_has_its_warning(page):
    path, report = page
    assert path.stat().st_size < 3e6
    assert any("far outside" in warning for warning in report.warnings)


def test_the_report_gives_the_numbers_of_the_separate_questions(tmp_path):
    frame = table().assign(y=lambda rows: rows.y + rows[NAMES[1]] ** 2)
    report = rs.Study(frame, "y").report(tmp_path / "r.html", n=600, gain=0.05)
    assert report.model.alpha == rs.Study(frame, "y").fit().alpha
    assert report.forecast.risk == rs.Study(frame, "y").forecast(600).risk
    assert report.plan.n == rs.Study(frame, "y").plan(gain=0.05).n
    assert f"to {report.forecast.risk**0.5:.4g}," in report.answers[1]


def test_its_command_writes_the_same_page(run):
    table().to_csv("my table.csv", index=False)
    flags = f"--drop {shlex.quote(NAMES[1])} --seed 3 --no-standardize --n 4x --rmse 1.5 {QUICK}"
    command = run(f"report 'my table.csv' --target y --out r.html --json {flags}").json["command"]
    first = Path("r.html").rename("first.html").read_bytes()
    assert run(command.removeprefix("regscale ")).status == 0
    assert Path("r.html").read_bytes() == first


@pytest.mark.parametrize(
    ("target", "flags", "said"),
    [
        (lambda y: y > 0, "", r"is right \d+\.\d% of the time"),
        (lambda y: np.array(LEVELS)[np.digitize(y, [-1, 1])], "", "commonest outcome"),
        (lambda y: np.exp(y / 2).round(), "--family poisson", "mean deviance"),
        (lambda y: np.exp(-y), "--event died", "earlier event"),
        (lambda y: np.random.default_rng(5).normal(size=len(y)), "", "rows show no signal"),
    ],
)
def test_each_kind_of_target(run, target, flags, said):
    table().assign(y=lambda rows: target(rows.y), died=np.arange(150) % 4 > 0).to_csv(
        "t.csv", index=False
    )
    assert re.search(said, run(f"report t.csv --target y --out r.html {QUICK} {flags}").text)
    assert re.search(said, written := Path("r.html").read_text("utf-8"))
    assert not re.search(r"\bnan\b", re.sub("<image.*?>", "", written, flags=re.DOTALL))


def test_a_failed_run_leaves_the_old_page_and_the_table(run, monkeypatch):
    table().to_csv("t.csv", index=False)
    Path("r.html").write_text("old")
    assert "overwrite an input" in run("report t.csv --target y --out t.csv").refusal
    with pytest.raises(ValueError, match="overwrite an input"):
        rs.Study("t.csv", "y").report("t.csv")
    monkeypatch.setattr("regscale.plots.as_svg", lambda figure: int("no picture"))
    assert "no picture" in run(f"report t.csv --target y --out r.html {QUICK}").refusal
    assert sorted(path.name for path in Path().iterdir()) == ["houses.csv", "r.html", "t.csv"]
    assert Path("r.html").read_text() == "old"


def test_every_result_is_short_in_a_notebook(page):
    report, frame = page[1], table()
    X, y = frame[NAMES[:2]], frame.y
    results = [report, report.model, report.forecast, report.plan, report.comparison]
    results += [rs.lasso_path(X, y), rs.cv_path(X, y), rs.sweep(X, y), rs.subset_path(X, y)]
    results += [rs.LearningCurve.from_points([10, 20, 40], [3, 2, 1.6]), rs.summarize([(X, y)])]
    for result in results:
        assert len(repr(result)) < 600
        assert "<table" in (markup := result._repr_html_())
        assert "<script" not in markup
