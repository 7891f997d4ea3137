import json
import math
import re
from decimal import Decimal

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.harness import devices
from tracio._core.base import limits
from tracio._core.base.errors import Refusal
from tracio._core.signals.normalize import normalize
from tracio.envelope import to_records
from tracio.signals import SIGNALS, Rule, Type

# The signals on which no rule acts, so that the reference stays a plain reading of the JSON.
PLAIN = {
    signal.name: signal.type
    for signal in SIGNALS
    if signal.rule is Rule.EXACT and signal.name not in ("brave", "screen_width", "screen_height")
}


def mend(text):
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def finite(text):
    if not math.isfinite(float(text)):
        raise ValueError(text)
    return float(text)


def reference(record):
    """What the record means, by the standard library; None if it must be refused."""
    try:
        document = json.loads(record.decode(), parse_constant=finite, parse_float=finite, object_pairs_hook=tuple)
    except ValueError:
        return None
    if not isinstance(document, tuple):
        return None
    meaning = {}
    for name, value in document:
        kind = PLAIN.get(name)
        meaning.pop(name, None)
        if kind is None or value is None:
            continue
        if kind is Type.STRING and isinstance(value, str):
            meaning |= {name: mend(value).strip(" ")} if value.strip(" ") else {}
        elif kind is Type.BOOLEAN and isinstance(value, bool):
            meaning[name] = value
        elif kind is Type.NUMBER and type(value) in (int, float):
            meaning[name] = round(min(max(value, -1e12), 1e12) * 1000) / 1000
        elif kind in (Type.SET, Type.LIST) and isinstance(value, list) and all(isinstance(x, str) for x in value):
            meaning[name] = (sorted if kind is Type.SET else list)(map(mend, value))
        else:
            return None
    return meaning


def values_of(signals):
    return normalize(to_records(signals))[0]


def check_against_reference(record):
    meaning = reference(record)
    if meaning is None:
        with pytest.raises(Refusal):
            normalize([record])
        return
    values, texts = normalize([record])
    assert values.keys() == meaning.keys()
    assert values == normalize([json.dumps(meaning, ensure_ascii=False).encode()])[0]
    assert all(texts[name].strip(" ") == text for name, text in meaning.items() if isinstance(text, str))


texts = st.text(st.characters(exclude_categories=()), max_size=40)
numbers = st.integers(-(10**20), 10**20) | st.floats(allow_nan=False, allow_infinity=False)
anything = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
TYPED = {Type.STRING: texts, Type.NUMBER: numbers, Type.BOOLEAN: st.booleans()}
members = st.sampled_from(sorted(PLAIN)).flatmap(
    lambda name: st.tuples(st.just(name), TYPED.get(PLAIN[name], st.lists(texts, max_size=4)))
)
documents = st.lists(members | members | st.tuples(st.sampled_from(["novel", "cores"]), anything), max_size=6).map(dict)


@given(documents, st.booleans(), st.sampled_from([None, 0, "\t"]))
def test_any_record_means_what_the_reference_says(document, ascii_only, indent):
    text = json.dumps(document, ensure_ascii=ascii_only, indent=indent)
    check_against_reference(text.encode(errors="surrogatepass"))


@given(documents, st.integers(0, 400), st.integers(0, 3), st.binary(max_size=2) | st.sampled_from([b'"', b"\\", b","]))
@example({"canvas": "abcd"}, 12, 0, b"\xc0\xaf")
@example({"canvas": "abcd"}, 12, 0, b"\xf4\x90\x80\x80")
@example({"cores": 8}, 10, 0, b"0")
@example({"cores": 8}, 11, 0, b"e999")
def test_a_damaged_record_is_refused_exactly_when_the_reference_refuses_it(document, at, removed, inserted):
    record = json.dumps(document).encode()
    at %= len(record)
    check_against_reference(record[:at] + inserted + record[at + removed :])


@given(st.integers(-(10**14), 10**14), st.integers(0, 15))
def test_a_decimal_is_rounded_like_the_same_number_with_an_exponent(digits, places):
    digits, places = 10 * digits + 5, places + 1  # at four places, it lies midway between two thousandths
    plain = f"{Decimal(digits).scaleb(-places):f}"
    assert normalize([f'{{"cores":{plain}}}'.encode()]) == normalize([f'{{"cores":{digits}e-{places}}}'.encode()])


@given(texts, texts)
def test_different_strings_have_different_hashes(first, second):
    first, second = (json.loads(json.dumps(text)) for text in (first, second))
    assert (values_of({"fonts": [first]}) == values_of({"fonts": [second]})) == (mend(first) == mend(second))


def test_hashes_depend_on_the_site():
    records = to_records(devices.laptop())
    assert not set(normalize(records, 1)[0].values()) & set(normalize(records, 2)[0].values())


@pytest.mark.parametrize("signal", SIGNALS, ids=lambda signal: signal.name)
def test_a_wrong_type_is_named(signal):
    with pytest.raises(Refusal, match=f"^{signal.name} must be"):
        values_of({signal.name: {"a": 1}})


@pytest.mark.parametrize(
    ("limit", "record"),
    [
        (limits.MAX_STRING_BYTES, lambda size: {"gpu_renderer": "x" * size}),
        (limits.MAX_STRING_BYTES, lambda size: {"languages": ["x" * size]}),
        (limits.MAX_LIST_ITEMS, lambda size: {"fonts": ["x"] * size}),
        (limits.MAX_LINKED_ID_BYTES, lambda size: {"linked_id": "x" * size}),
        (limits.MAX_URL_BYTES, lambda size: {"url": "x" * size}),
        (limits.MAX_TAGS_BYTES, lambda size: {"tags": {"a": "x" * (size - 9)}}),
        (limits.MAX_NUMBER_BYTES, lambda size: {"cores": int("1" * size)}),
        (limits.MAX_JSON_DEPTH, lambda size: {"novel": json.loads("[" * (size - 1) + "]" * (size - 1))}),
    ],
)
def test_each_limit_admits_its_value_and_refuses_one_more(limit, record):
    normalize([json.dumps(record(limit)).encode()])
    with pytest.raises(Refusal, match=f"limit of {limit}"):
        normalize([json.dumps(record(limit + 1)).encode()])


def test_hardware_after_the_first_record_is_refused():
    with pytest.raises(Refusal, match="cores must be in the first record"):
        normalize([b"{}", b'{"cores": 4}'])


@pytest.mark.parametrize(
    ("name", "first", "second", "is_same"),
    [
        ("fonts", ["A", "B"], ["B", "A"], True),
        ("languages", ["en", "fr"], ["fr", "en"], False),
        ("languages", ["en-US"], ["en-us"], True),
        ("pixel_ratio", 1.1, 1.100000023841858, True),
        ("timezone", "Asia/Calcutta", "Asia/Kolkata", True),
        ("timezone", "Asia/Kolkata", "Asia/Colombo", False),
        ("os_version", "15", "15.0.0", True),
        ("gpu_renderer", "ANGLE (Arc A370M, D3D11-31.0.101.4255)", "ANGLE (Arc A370M, D3D11-32.0.101.6129)", True),
        ("gpu_renderer", "ANGLE (Arc A370M, D3D11)", "ANGLE (Arc A770M, D3D11)", False),
        ("user_agent", "M/5 (Windows) Chrome/150.0.0.0", "M/5 (Windows) Chrome/151.0.7.1", True),
        ("user_agent", "M/5 (Windows) Chrome/150.0.0.0", "M/5 (Windows) Chrome/150.0.0.0 Edg/150.0.0.0", False),
        ("user_agent", "M/5 (Windows) Chrome/150.0.0.0", "M/5 (X11; Linux) Chrome/150.0.0.0", False),
    ],
)
def test_rules_keep_what_tells_devices_apart_and_nothing_else(name, first, second, is_same):
    assert (values_of({name: first})[name] == values_of({name: second})[name]) is is_same


def test_what_brave_randomises_is_unknown():
    known = values_of({**devices.laptop(), "brave": True}).keys()
    assert values_of(devices.laptop()).keys() - known == {"canvas", "audio", "cores", "memory_gb", "plugins"}


def test_a_web_view_gives_its_model_in_the_user_agent():
    web_view = "Mozilla/5.0 (Linux; Android 14; Pixel 7a Build/AP2A.240805.005; wv) Chrome/150.0.0.0"
    assert values_of({"user_agent": web_view})["model"] == values_of({"model": "Pixel 7a"})["model"]
