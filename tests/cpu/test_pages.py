"""Each command's page in headless Chromium. WARPSAN_SCREENSHOTS names a folder for pictures."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest
import samples
from architectures import IN_FULL
from browser import PROGRAM, Browser
from format_checks import Page, read_sarif
from headroom_checks import needs_gauges

# The WCAG contrast of the least readable text, against the nearest background.
LEAST_CONTRAST = """(() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const light = (colour) => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(
      (c) => ((c / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const ground = (e) => {
    const colour = getComputedStyle(e).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? ground(e.parentElement) : colour;
  };
  return Math.min(...[...document.querySelectorAll("main *:not(title)")]
    .filter((e) => [...e.childNodes].some((node) => node.data?.trim()))
    .map((e) => light(getComputedStyle(e)[e.ownerSVGElement ? "fill" : "color"]) / light(ground(e)))
    .map((ratio) => Math.max(ratio, 1 / ratio)));
})()"""
LEAVES_ITS_BOX = """e.getBoundingClientRect().right >
    (e.parentNode.closest("g") ? e.parentNode.firstChild : e.ownerSVGElement)
        .getBoundingClientRect().right"""
SHOWN_FINDINGS = ".finding:not([hidden])"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not PROGRAM:
        pytest.skip("Chromium is not installed")
    opened = Browser(tmp_path_factory.mktemp("chromium"))
    yield opened
    opened.close()


@pytest.fixture
def look(browser, request):
    """Opens a page in each setting, and leaves it open on a wide, light screen."""

    def call(path):
        Page(path)
        for width, scheme in ((360, "dark"), (1280, "light")):
            browser.open(path, width, scheme)
            assert (browser.complaints, browser.requests) == ([], [path.as_uri()])
            if folder := os.environ.get("WARPSAN_SCREENSHOTS"):
                Path(folder, f"{request.node.name}-{scheme}.png").write_bytes(browser.screenshot())
            assert browser.evaluate("document.documentElement.scrollWidth") <= width
            assert browser.evaluate(LEAST_CONTRAST) >= 4.5
            assert not any(browser.each(".picture text", LEAVES_ITS_BOX))
        return browser

    return call


@pytest.fixture
def run(command, warpsan, built, tmp_path, look):
    """Shows a real run's page, which its saved report must give again."""

    def call(tool, *words):
        forms = ["html"] if tool in ("tune", "litmus") else ["html", "sarif"]
        device = [] if tool == "inspect" else ["--device=cpu"]
        done = warpsan(
            tool, *device, *[f"--{form}={tmp_path}/run.{form}" for form in forms], *words
        )
        again = [f"--{form}=again.{form}" for form in forms]
        words = [command, "report", *again, "report.json"]
        subprocess.run(words, cwd=tmp_path, capture_output=True, check=True, timeout=120)
        for form in forms:
            assert (tmp_path / f"again.{form}").read_text() == (
                tmp_path / f"run.{form}"
            ).read_text()
        if "sarif" in forms:
            assert len(read_sarif(tmp_path / "run.sarif")["results"]) == len(done.findings)
        return look(tmp_path / "run.html")

    return call


@pytest.fixture
def saved(command, tmp_path):
    def call(document):
        path, page = tmp_path / "saved.json", tmp_path / "saved.html"
        path.write_text(json.dumps(document))
        words = [command, "report", "--html", page, path]
        subprocess.run(words, capture_output=True, check=True, timeout=120)
        return page

    return call


def test_inlined_calls(run, built):
    page = run("fp", built / "helpers", "measure")
    names = ["maths::root<float> (inlined)", "length (inlined)", "measure"]
    assert page.each("#f1 .device b") == names


def test_fp(run, built):
    page = run("fp", "--histogram", "--flow", built / "half_group_sum")
    assert page.each("#verdict h2") == ["2 errors, 0 warnings"]
    assert page.each("p.headline")[0].startswith("80000 overflowed f16")
    assert page.each(".headline dt") == ["where", "line 18", "then", "usual remedy"]
    assert page.each("dl.headline", "e.getBoundingClientRect().bottom")[0] < 400
    assert page.each("#f1 .picture > text") == [
        "launch 1: group_totals", "launch 2: remove_offset", "on the host",
    ]  # fmt: skip
    boxes = "[e.querySelector('text').textContent, e.firstChild.x.baseVal.value]"
    assert page.each("#f1 .picture g", boxes) == [
        ["Inf (f16) born", 10], ["reaches memory", 40], ["NaN (f32) born", 40],
        ["reaches memory", 70], ["reaches the host", 70],
    ]  # fmt: skip
    assert page.each("#f2 .picture a", "e.href.baseVal") == ["#f1"]
    assert "__float2half(s);  // <- here" in page.each("#f1 .marked")[0]
    assert page.each("#f1 .marked + .said")[0] == "Inf (f16) born: (f16)80000"
    [sass] = page.each("#f1 .sass[open] pre")
    assert "SHFL.BFLY" in sass and "STG.E.U16" in sass
    assert ("line 18  F2FP.F16.F32" if int(IN_FULL) >= 89 else "line 18  F2F") in page.each(
        "#f1 .sass[open] mark"
    )[0]
    assert page.each("#histograms h3")[1] == "f16 results in group_totals"
    assert page.each("#histograms figure:nth-child(2) title") == [
        "results at 5: 1", "results at 6: 1",
    ]  # fmt: skip
    assert "appearance" in page.each("#flow td")


@needs_gauges
def test_headroom(run, built):
    page = run("fp", built / "headroom", "f16", "1", "1.057", "170")
    assert page.each("#headroom h3") == ["f16"]
    heights = page.each("#headroom circle", "e.cy.baseVal.value")
    assert len(heights) == 10 and heights == sorted(heights)
    assert page.each("#headroom title")[-1].startswith("headroom at 154: 3.7")


def test_fence(run, built):
    page = run("fence", built / "fence_missing_release")
    assert page.each(".marked b") == ["11", "15", "22"] and len(page.each(".sass mark")) == 4
    assert "no fence has released" in page.each(".said.error")[0]
    assert "__threadfence()" in page.each(".detail")[0]


@pytest.mark.parametrize("options", [[], ["--watchdog", "--timeout=1"]], ids=["proof", "watchdog"])
def test_hang(run, built, options):
    page = run("hang", *options, built / "hang_role_barrier")
    assert page.each(".marked b") == ["19", "24"]
    assert any("BAR.SYNC" in text for text in page.each(".sass mark"))


def test_diverge(run, built):
    page = run("diverge", built / "collatz")
    [row] = page.each("#branches .split", "[...e.cells].map(cell => cell.textContent)")
    assert row[:3] == ["20,260", "985", "15.2"] and "while (x != 1)" in row[-1]
    assert "BRA" in page.each(".sass mark")[0]


def test_port(run, built):
    page = run("port", built / "ports", "strides", "1")
    assert any(text.startswith("remedy: ") for text in page.each(".detail"))
    assert "sectors touched" in page.each(".facts dt") and "LDG" in "".join(page.each("mark"))


def test_none(run, built):
    assert run("none", built / "collatz").each("#verdict h2") == ["Nothing was checked"]


def test_inspect(run, built):
    page = run("inspect", f"--arch=sm_{IN_FULL}", built / "hang_lock_in_warp")
    assert page.each(".finding .what") == ["spin loop that may hang in locked_increment"]
    assert "locked_increment" in page.each("#checked td")[0]


def test_litmus(run):
    page = run("litmus", "--iterations=200", "MP")
    assert sum(map(int, page.each("#tests td:first-child"))) == 200


def test_tune(run):
    assert "spills at 31: 153" in run("tune").each("#divergence title")


def test_tune_with_a_gpu_s_curves(look, saved):
    page = look(saved(samples.tuning()))
    counts = page.each("figure", "e.querySelectorAll('circle, rect').length")
    assert counts == [15, 62 * 3, 9 * 3, 3 * 3, 32, 32 * 4, 32, 32 * 4]
    assert "MP at tuned: 23000" in page.each("#stress title")


def test_repair(look, saved):
    page = look(saved(samples.repair()))
    assert page.each("#runs .bar rect", "e.getAttribute('width')") == ["0.0%", "75.0%"]
    assert {"+50%", "+100%", "unknown"} <= set(page.each("#runs td"))


def test_ranks(look, saved):
    page = look(saved(samples.job()))
    for role, ranks in {"born": ["5"], "missing": ["62", "63"], "cut_off": ["61"]}.items():
        assert page.each(f"#ranks .map .{role}") == ranks
    assert "ranks 0-4, 6-59" in page.each("#f3 summary")[0]
    assert page.each("#f1 .stack:not(.device) code") == ["x = self.norm(x)"]
    assert page.each("#f2 .doubted", "1") == [1] and "gather()" in page.each("#unchecked td")


def test_hostile_text_is_shown_and_does_nothing(look, saved):
    document = samples.poisoned(samples.job(), random.Random(1))
    document["command"] = samples.HOSTILE
    page = look(saved(document))
    assert page.evaluate("[document.scripts.length, document.images.length]") == [1, 0]
    [command] = page.each(".command")
    for shown in ("</script><script>alert(1)</script>", "&lt;", "\\x1b[2J", "\\u202e", "é漢😀"):
        assert shown in command


def test_it_reads_without_scripts_and_in_print(browser, saved):
    page = saved(samples.job())
    browser.open(page, scripts=False)
    assert len(browser.each(SHOWN_FINDINGS)) == 4 and browser.each("#filter", "e.hidden") == [True]
    browser.open(page, 700, "dark", media="print")
    assert browser.each("body", "getComputedStyle(e).backgroundColor") == ["rgb(255, 255, 255)"]
    browser.evaluate("""
        document.querySelector("[name=close]").click();
        addEventListener("beforeprint", () => printed = document.querySelectorAll(".finding[open]"))
    """)
    assert browser.pdf().startswith(b"%PDF") and browser.evaluate("printed.length") == 3


def test_the_policy_stops_what_is_not_the_page_s_own(browser, saved):
    page = saved(samples.report())
    added = "<script>document.title = 'ran'</script><img src=saved.json><p style='color: red'>"
    page.write_text(page.read_text().replace("<main>", "<main>" + added))
    browser.open(page)
    assert browser.evaluate("document.title") == "warpsan fp python"
    assert sum("Content Security Policy" in str(each) for each in browser.complaints) == 3


def test_thousands_of_findings_can_be_filtered_and_linked_to(browser, saved):
    severities = ["error", "warning", "note"]
    fates = [samples.fate("memory", 21, 1)]
    findings = [
        samples.finding(kernel=f"layer_{n}_norm()", severity=severities[n % 3], fates=fates)
        for n in range(3000)
    ]
    browser.open(saved(samples.report(findings)))
    assert browser.each("#shown") == ["2000 of 3000 findings are shown."]
    browser.evaluate("document.querySelector('[type=search]').focus()")
    browser.call("Input.insertText", text="LAYER_299 train.py")
    expected = [f"f{n + 1}" for n in range(2990, 3000) if n % 3 != 2]
    assert browser.each(SHOWN_FINDINGS, "e.id") == expected
    browser.evaluate(
        "new Promise(done => { onhashchange = () => done(); location.hash = 'f3000' })"
    )
    assert browser.each("#f3000", "[e.open, e.hidden]") == [[True, False]]
    assert "reaches memory" in browser.each("#f3000 .said") and browser.complaints == []
