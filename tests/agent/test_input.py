"""The signs of input, in a real Chromium. `make risk` has real tools, and people's gestures through the system."""

import pytest

from perf.risk_kit.trial import codes
from tests.agent.calls import SLOW_TIMERS
from tests.agent.test_probes import event_of
from tracio.signals import PROBES, Asked

SIGNS = [probe.name for probe in PROBES if probe.asked is Asked.WATCHING]
FORM = """<form onsubmit="return false" style="margin: 100px">
    <p><input id="name"><p><input id="email"><p><button id="send">Send</button></form>"""
FIELDS = {"#name": "Ann Smith", "#email": "ann@example.com"}


class Hands:
    """Input through the DevTools protocol, on a clock of its own, so that a busy machine changes nothing."""

    def __init__(self, page):
        self.page, self.send = page, page.context.new_cdp_session(page).send
        self.now_s = page.evaluate("Date.now() / 1000")

    def _dispatch(self, kind, after_ms, **event):
        self.now_s += after_ms / 1000
        self.send(f"Input.dispatch{kind}Event", {"timestamp": self.now_s, **event})

    def centre(self, selector):
        box = self.page.locator(selector).bounding_box()
        return round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)

    def click(self, selector, steps=10, step=3, noise=0, force=0.5, off_centre=0, held_ms=80):
        x, y = self.centre(selector)
        for left in reversed(range(steps)):
            way = left * step + left % 2 * noise
            self._dispatch("Mouse", 16, type="mouseMoved", x=x + off_centre + way, y=y + way)
        press = {"x": x + off_centre, "y": y, "button": "left", "clickCount": 1}
        self._dispatch("Mouse", 50, type="mousePressed", force=force, buttons=1, **press)
        self._dispatch("Mouse", held_ms, type="mouseReleased", **press)

    def tap(self, selector):
        x, y = self.centre(selector)
        self._dispatch("Touch", 500, type="touchStart", touchPoints=[{"x": x, "y": y}])
        self._dispatch("Touch", 1, type="touchEnd", touchPoints=[])
        self.page.focus(selector)

    def type(self, text, held_ms=80, shift=True, key_code=None):
        for letter in text:
            key = {"key": letter, "windowsVirtualKeyCode": key_code or ord(letter.upper())}
            key["modifiers"] = 8 * (shift and letter.isupper())
            self._dispatch("Key", 60, type="keyDown", text=letter, **key)
            self._dispatch("Key", held_ms, type="keyUp", **key)

    def compose(self, text):
        self.send("Input.imeSetComposition", {"text": text[0], "selectionStart": 1, "selectionEnd": 1})
        self.send("Input.insertText", {"text": text})

    def fill(self, enter, write, finish=None):
        for selector, text in FIELDS.items():
            enter(selector)
            write(text)
        (finish or enter)("#send")

    def script(self, source):
        return lambda argument: self.page.evaluate(source, argument)


def paste(hands):
    hands.click("#name")
    hands.type("Ann Smith")
    for step in ("Control+a", "Control+c", "Tab", "Control+v"):
        hands.page.keyboard.press(step, delay=40)


def dictation(hands):
    def dictate(text):
        hands.page.wait_for_timeout(350)
        hands.send("Input.insertText", {"text": text})

    hands.fill(lambda selector: hands.click(selector, steps=1, held_ms=0), dictate)


def characters_alone(hands):
    def write(text):
        for letter in text:
            hands.send("Input.dispatchKeyEvent", {"type": "char", "text": letter})

    hands.fill(hands.page.focus, write, hands.script("(id) => document.querySelector(id).click()"))


WAYS = {
    "a mouse and keys": (lambda do: do.fill(do.click, do.type), ""),
    "a touchpad's taps": (lambda do: do.fill(lambda at: do.click(at, held_ms=1), do.type), ""),
    "keys alone": (lambda do: do.fill(lambda _: do.page.keyboard.press("Tab"), do.type), ""),
    "paste": (paste, ""),
    "a touch screen": (lambda do: do.fill(do.tap, lambda text: do.type(text, 1, shift=False)), ""),
    "an input method": (lambda do: do.fill(do.click, do.compose), ""),
    "a password manager's extension": (
        lambda do: do.fill(
            do.script("(id) => { const field = document.querySelector(id); field.click(); field.focus(); }"),
            do.script("(text) => document.execCommand('insertText', false, text)"),
        ),
        "scripted_steps",
    ),
    "a password manager that types": (
        lambda do: do.fill(do.click, lambda text: do.type(text, 1, shift=False)),
        "instant_keys unshifted_keys",
    ),
    "a screen reader that moves the pointer": (
        lambda do: do.fill(lambda at: do.click(at, steps=1, force=0, held_ms=0), do.type),
        "pointer_jumps",
    ),
    "a braille display on Windows": (
        lambda do: do.fill(do.page.focus, lambda text: do.type(text, 1, shift=False, key_code=231)),
        "scripted_steps",
    ),
    "a slow click after one move": (
        lambda do: do.fill(lambda at: do.click(at, steps=1), lambda text: do.type(text, 1)),
        "instant_keys",
    ),
    "voice control": (dictation, "pointer_jumps"),
    "a finger on a remote desktop": (
        lambda do: do.fill(lambda at: do.click(at, steps=1, off_centre=7, held_ms=0), lambda text: do.type(text, 1)),
        "instant_keys",
    ),
}
PROGRAMS = {
    "jumps and fast keys": (
        lambda do: do.fill(lambda at: do.click(at, steps=0), lambda text: do.type(text, 2)),
        "pointer_jumps instant_keys",
    ),
    "characters with no keys": (characters_alone, "scripted_steps keyless_text"),
    "a computed curve": (
        lambda do: do.fill(lambda at: do.click(at, step=3.1371, force=0), do.type),
        "computed_path no_pressure",
    ),
    "a path with noise": (
        lambda do: do.fill(lambda at: do.click(at, noise=4), lambda text: do.type(text, shift=False)),
        "jittery_path unshifted_keys",
    ),
}


@pytest.fixture(scope="module")
def form_url(pages, agent_url):
    return pages.add_page(agent_url, FORM)


@pytest.fixture
def form(open_page, form_url, any_site):
    page = open_page(form_url)
    page.evaluate(
        f"(publicKey) => {{ {SLOW_TIMERS}; window.agent = Tracio.start({{ publicKey, watch: true }}); }}",
        any_site.public_key,
    )
    return page


@pytest.mark.parametrize("name", WAYS | PROGRAMS)
def test_only_a_program_shows_signs_of_two_kinds(name, form, server, any_site):
    act, expected = (WAYS | PROGRAMS)[name]
    act(Hands(form))
    assert form.input_value("#email")
    result = form.evaluate("agent.get({ details: true })")
    assert [sign for sign in SIGNS if result["probes"][sign]] == expected.split()
    assert ("automated_input" in codes(event_of(server, any_site, result))) == (name in PROGRAMS)


def test_no_input_is_unknown_and_an_agent_that_does_not_watch_sends_nothing(form, any_site):
    probes = form.evaluate("agent.get({ details: true })")["probes"]
    assert [probes[sign] for sign in SIGNS] == [None] * len(SIGNS)
    other = form.evaluate("(publicKey) => Tracio.start({ publicKey }).get({ details: true })", any_site.public_key)
    assert not set(SIGNS) & set(other["probes"])


def test_listeners_are_passive_and_only_yes_or_no_leaves_the_page(form):
    hands = Hands(form)
    window = hands.send("Runtime.evaluate", {"expression": "window"})["result"]["objectId"]
    listeners = hands.send("DOMDebugger.getEventListeners", {"objectId": window})["listeners"]
    assert {each["passive"] for each in listeners if each["type"].startswith(("pointer", "key"))} == {True}
    form.evaluate(
        """() => {
            const encrypt = crypto.subtle.encrypt.bind(crypto.subtle);
            crypto.subtle.encrypt = (cipher, key, text) => {
                records.push(JSON.parse(new TextDecoder().decode(text)));
                return encrypt(cipher, key, text);
            };
        }"""
    )
    sent = "async () => ((window.records = []), await agent.get(), Object.assign({}, ...records))"
    before = form.evaluate(sent)
    hands.fill(hands.click, hands.type)
    assert form.evaluate(sent) == before | dict.fromkeys(SIGNS, False)
