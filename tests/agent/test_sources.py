"""Sources and probes that fail, lie or drift."""

import pytest

from tests.agent.calls import get, signals
from tests.harness.processes import eventually

NOISE = {
    "canvas": """const read = OffscreenCanvasRenderingContext2D.prototype.getImageData;
        OffscreenCanvasRenderingContext2D.prototype.getImageData = function (...area) {
            const image = read.apply(this, area);
            for (let i = 0; i < image.data.length; i += 4004) image.data[i] ^= 1;
            return image;
        };""",
    "audio": """const read = AudioBuffer.prototype.getChannelData;
        AudioBuffer.prototype.getChannelData = function (channel) {
            return read.call(this, channel).map((sample) => sample * 0.99999);
        };""",
}


def run(page, statements):
    page.evaluate(f"() => {{ {statements} }}")


def override(page, target, **getters):
    for name, body in getters.items():
        run(page, f"Object.defineProperty({target}, '{name}', {{ configurable: true, get() {{ {body} }} }})")


def test_a_source_that_throws_is_unknown(page, any_site, usual_renderings):
    override(page, "navigator", hardwareConcurrency="throw new Error()")
    for canvas in ("HTMLCanvasElement", "OffscreenCanvas"):
        override(page, f"{canvas}.prototype", getContext="throw new Error()")
    found = signals(page, any_site)
    assert [found[name] for name in ("cores", "canvas", "fonts", "gpu_renderer")] == [None] * 4
    assert found["audio"] == usual_renderings["audio"]
    assert page.page_errors() == []


def test_a_source_that_hangs_is_unknown(page, any_site, usual_renderings):
    run(page, "OfflineAudioContext.prototype.startRendering = () => new Promise(() => {})")
    run(page, "NavigatorUAData.prototype.getHighEntropyValues = () => new Promise(() => {})")
    found = signals(page, any_site, real_time=True)
    assert (found["audio"], found["architecture"]) == (None, None)
    # On a busy machine the canvas can miss the first call's deadline too.
    canvas = found["canvas"] or eventually(lambda: signals(page, any_site, real_time=True)["canvas"])
    assert canvas == usual_renderings["canvas"]


def test_values_that_the_server_would_refuse_are_dropped_or_cut(page, any_site):
    override(page, "navigator", hardwareConcurrency="return '8'", deviceMemory="return NaN")
    override(page, "navigator", platform="return '€'.repeat(5000)", languages="return [7, ...Array(5000).fill('en')]")
    found = signals(page, any_site)
    assert (found["cores"], found["memory_gb"]) == (None, None)
    assert found["platform"] == "€" * 680
    assert found["languages"] == ["en"] * 256


@pytest.mark.parametrize(("noised", "clean"), [("canvas", "audio"), ("audio", "canvas")])
def test_a_noised_rendering_is_unknown(noised, clean, page, any_site, usual_renderings):
    run(page, NOISE[noised])
    found = signals(page, any_site)
    assert (found[noised], found[clean]) == (None, usual_renderings[clean])


def test_firefoxs_own_canvas_noise_is_found(firefox, shop, any_site):
    with firefox.resisting_fingerprinting():
        firefox.goto(shop)
        found = signals(firefox, any_site)
    assert found["canvas"] is None
    assert found["font_metrics"]


def test_noised_audio_in_webkit_discredits_the_canvas_and_screen(webkit, shop, any_site):
    discredited = ("audio", "canvas", "screen_width", "screen_height", "screen_frame")
    webkit.goto(shop)
    usual = signals(webkit, any_site)
    assert all(usual[name] for name in discredited), usual
    webkit.goto(shop)
    webkit.evaluate(f"async () => {{ {NOISE['audio']} }}")
    found = signals(webkit, any_site)
    assert found == usual | dict.fromkeys(discredited)


def test_fonts_are_those_installed(usual_renderings):
    assert "DejaVu Sans" in usual_renderings["fonts"]
    assert "HoloLens MDL2 Assets" not in usual_renderings["fonts"]


def test_the_screen_frame_ignores_drift_but_not_a_dock(page, any_site):
    def frame(bar_height):
        override(page, "screen", availHeight=f"return screen.height - {bar_height}")
        return signals(page, any_site)["screen_frame"]

    assert [frame(height) for height in (45, 48, 51, 90)] == ["0x50", "0x50", "0x50", "0x100"]


def test_blockers_are_reported_only_where_private_windows_keep_them(page, any_site):
    page.add_style_tag(content=".yb-floorad, .textad_headline, #taotaole { display: none !important }")
    assert signals(page, any_site)["blockers"] is None
    override(page, "navigator", userAgent="return 'Mozilla/5.0 (Linux; Android 10; K) Chrome/140.0.0.0 Mobile'")
    assert signals(page, any_site)["blockers"] == ["easylist"]


def test_a_second_call_sees_a_changed_environment(page, any_site):
    before = signals(page, any_site)
    page.emulate_media(color_scheme="dark", forced_colors="active")
    after = get(page, any_site, details=True)["signals"]
    assert (before["dark_mode"], after["dark_mode"]) == (False, True)
    assert "forced_colors" in set(after["accessibility"]) - set(before["accessibility"])


@pytest.mark.parametrize(
    ("getter", "expected"),
    [("return false", False), ("return 'true'", None), ("return undefined", None), ("throw new Error()", None)],
)
def test_the_webdriver_probe_is_a_boolean_or_unknown_and_changes_no_signal(getter, expected, page, any_site):
    usual = signals(page, any_site)
    override(page, "navigator", webdriver=getter)
    result = get(page, any_site, details=True)
    assert result["probes"]["webdriver"] is expected
    assert result["signals"] == usual
