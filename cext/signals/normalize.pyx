"""Stage 2: records of JSON to a `Signals` struct, in one pass and with no Python object per value."""

cimport cython
from libc.math cimport rint
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcmp, memset

from ..base.bits cimport lowest_bit, popcount
from ..base.buffer cimport Cursor, Span, cursor_over, put_int, span_of
from ..base.digest cimport hash_bytes, mix
from ..base.limits cimport MAX_LINKED_ID_BYTES, MAX_LIST_ITEMS, MAX_STRING_BYTES, MAX_TAGS_BYTES, MAX_URL_BYTES
from ..events.result cimport Result, Text, array_since, keep_text, new_result, span_in
from .fields cimport (
    BOOLEAN, CASELESS, FIRST_PROBE, HARDWARE, LINKED_ID, LIST, LIST_ORDER, NUMBER, STRING, TAGS, URL, at, definitions,
    field_name, find_field, signal_count,
)
from .private cimport find_hidden
from .quirks cimport hash_caseless, hash_string, model_in_disguise, settle_hardware, settle_rest
from .scanner cimport (
    accept, fail, has_more, peek, scan_name, scan_number, scan_string, scan_word, skip_plain, skip_value,
)

from ..base.errors import malformed, too_large

cdef struct Tally:
    uint64_t order  # 1 if the order of the items does not count
    uint64_t total
    uint64_t sketch
    int count


cdef wrong_type(int field, expected):
    return malformed("signal_invalid", f"{field_name(field)} must be {expected}")


cdef inline void add(Tally* tally, uint64_t item) noexcept:
    tally.total = tally.total * tally.order + item
    tally.sketch ^= 1ULL << (item >> 58)
    tally.count += 1


cdef void tally_plain_items(Cursor* json, uint64_t seed, Tally* tally) noexcept:
    """Most of a request is `"item",` in ASCII with no space or escape. This takes a run of those, in registers."""
    cdef Tally sum = tally[0]
    cdef const uint8_t* here = json.at
    cdef const uint8_t* end = json.end
    cdef const uint8_t* stop
    while here < end and here[0] == c'"':
        here += 1
        stop = skip_plain(here, end)
        if end - stop < 2 or memcmp(stop, b'",', 2) or stop - here > MAX_STRING_BYTES:
            here -= 1
            break
        add(&sum, hash_bytes(seed, here, stop - here))
        here = stop + 2
    json.at, tally[0] = here, sum


cdef Normalizer normalizer_for(uint64_t seed, Result result):
    cdef Normalizer normalizer = Normalizer.__new__(Normalizer)
    normalizer.seed = seed
    normalizer.result = result
    return normalizer


@cython.final
@cython.no_gc
cdef class Normalizer:
    cdef void restart(self, uint64_t seed, Result result) noexcept:
        """For another visit."""
        memset(&self.signals, 0, sizeof(self.signals))
        self.probes.answered = self.probes.affirmed = self.records = 0
        self.seed, self.result = seed, result

    cdef int read_record(self, Span record) except -1:
        """After the first record, the hardware tier is final."""
        cdef Cursor json = cursor_over(record)
        cdef Span name
        cdef int field
        if not accept(&json, c"{"):
            fail("an object")
        cdef bint more = not accept(&json, c"}")
        while more:
            scan_name(&json, &name)
            field = find_field(name)
            if field >= FIRST_PROBE:
                self._read_probe(&json, field - FIRST_PROBE)
            elif field < 0 or field >= LINKED_ID and self.ignores_context:
                skip_value(&json, 1)
            elif field >= LINKED_ID:
                self._read_context(&json, field)
            else:
                self._read_signal(&json, field)
            more = has_more(&json, c"}")
        if peek(&json) != -1:
            fail("the end of the record")
        if self.records == 0:
            settle_hardware(
                &self.signals, self.seed, self.text(at.user_agent), self.text(at.platform), self.text(at.model)
            )
        self.records += 1
        return 0

    cdef int finish(self) except -1:
        """After the last record: settles the signals, and fills in the result."""
        cdef Result result = self.result
        cdef const Text* text = &self.signals.text[0]
        settle_rest(&self.signals)
        find_hidden(&self.signals, self.seed, self.text(at.languages), self.text(at.fonts))
        result.linked_id, result.tags, result.url = text[LINKED_ID], text[TAGS], text[URL]
        result.user_agent, result.os_version, result.model = text[at.user_agent], text[at.os_version], text[at.model]
        result.gpu_renderer, result.timezone = text[at.gpu_renderer], text[at.timezone]
        result.screen_width = self.signals.ordinal[at.screen_width]
        result.screen_height = self.signals.ordinal[at.screen_height]
        self._report_disguise()
        return self._report_probes() if self.probes.answered else 0

    cdef Span text(self, int field) noexcept:
        return span_in(self.result, self.signals.text[field])

    cdef int _read_signal(self, Cursor* json, int signal) except -1:
        cdef int first = peek(json), kind = definitions[signal].type
        cdef Span text
        if self.records and definitions[signal].tier == HARDWARE:
            raise wrong_type(signal, "in the first record")
        self.signals.value[signal] = self.signals.ordinal[signal] = self.signals.text[signal].size = 0
        self.signals.number[signal] = 0
        if first == c"n":
            return scan_word(json, "null")
        if kind == STRING:
            if first != c'"':
                raise wrong_type(signal, "a string")
            scan_string(json, &text)
            self._keep(signal, text, MAX_STRING_BYTES)
            self.signals.value[signal] = hash_string(&self.signals, signal, self.seed, text)
        elif kind == BOOLEAN:
            if first != c"t" and first != c"f":
                raise wrong_type(signal, "true or false")
            scan_word(json, b"true" if first == c"t" else b"false")
            self.signals.ordinal[signal] = first == c"t"
            self.signals.value[signal] = mix(self.seed, first)
        elif kind == NUMBER:
            self._read_number(json, signal)
        else:
            self._read_list(json, signal)
        return 0

    cdef int _read_number(self, Cursor* json, int signal) except -1:
        """Three decimals count: browsers round 0.9 to different floats."""
        cdef double number
        if peek(json) != c"-" and not c"0" <= peek(json) <= c"9":
            raise wrong_type(signal, "a number")
        scan_number(json, &number)
        cdef double thousandths = rint(min(max(number, -1e12), 1e12) * 1000)
        cdef double ordinal = thousandths if signal == at.pixel_ratio else thousandths / 1000
        self.signals.number[signal] = thousandths / 1000
        self.signals.value[signal] = mix(self.seed, <int64_t>thousandths)
        self.signals.ordinal[signal] = <uint16_t>min(max(ordinal, 0), 65535)
        return 0

    cdef int _read_list(self, Cursor* json, int signal) except -1:
        cdef bint caseless = definitions[signal].rule == CASELESS
        cdef Tally tally = Tally(LIST_ORDER if definitions[signal].type == LIST else 1, 0, 0, 0)
        cdef const uint8_t* start = json.at
        cdef Span text
        if not accept(json, c"["):
            raise wrong_type(signal, "a list of strings")
        cdef bint more = not accept(json, c"]")
        while more:
            if not caseless:
                tally_plain_items(json, self.seed, &tally)
            if peek(json) != c'"':
                raise wrong_type(signal, "a list of strings")
            scan_string(json, &text)
            if text.size > MAX_STRING_BYTES:
                raise too_large(f"an item of {field_name(signal)}", MAX_STRING_BYTES)
            add(&tally, hash_caseless(self.seed, text) if caseless else hash_bytes(self.seed, text.data, text.size))
            if tally.count > MAX_LIST_ITEMS:
                raise too_large(field_name(signal), MAX_LIST_ITEMS, "items")
            more = has_more(json, c"]")
        self.signals.value[signal] = mix(self.seed, tally.total)
        self.signals.ordinal[signal] = tally.count
        if signal == at.fonts:
            self.signals.font_sketch = tally.sketch
        if signal == at.fonts or signal == at.languages:
            self.signals.text[signal] = keep_text(self.result, Span(start, json.at - start))
        return 0

    cdef int _read_context(self, Cursor* json, int field) except -1:
        cdef int first = peek(json)
        cdef Span text = Span(json.at, 0)
        if first == c"n":
            scan_word(json, "null")
            return self._keep(field, text, 0)
        if field == TAGS:
            if first != c"{":
                raise wrong_type(field, "an object")
            skip_value(json, 1)
            return self._keep(field, Span(text.data, json.at - text.data), MAX_TAGS_BYTES)
        if first != c'"':
            raise wrong_type(field, "a string")
        scan_string(json, &text)
        return self._keep(field, text, MAX_LINKED_ID_BYTES if field == LINKED_ID else MAX_URL_BYTES)

    cdef int _read_probe(self, Cursor* json, int probe) except -1:
        """Any answer but true or false is unknown, and no error: to a client of an earlier release the name is free."""
        cdef int first = peek(json)
        cdef uint64_t bit = 1ULL << probe
        self.probes.answered = self.probes.answered & ~bit | (bit if first == c"t" or first == c"f" else 0)
        self.probes.affirmed = self.probes.affirmed & ~bit | (bit if first == c"t" else 0)
        if json.end - json.at >= 5 and memcmp(json.at, b"false", 5) == 0:  # as nearly every answer is
            json.at += 5
            return 0
        return skip_value(json, 1)

    cdef int _report_disguise(self) except -1:
        """An event has no touch points, so its model tells a tablet that asks for desktop sites from a computer."""
        cdef const Signals* signals = &self.signals
        if self.result.model.size or signals.ordinal[at.touch_points] < 2:
            return 0
        cdef Span name = model_in_disguise(
            signals, self.text(at.user_agent), self.text(at.platform), self.text(at.gpu_renderer)
        )
        if name.size:
            self.result.model = keep_text(self.result, name)
        return 0

    cdef int _report_probes(self) except -1:
        cdef Result result = self.result
        cdef Py_ssize_t start = result.texts.size
        cdef uint64_t left = self.probes.answered
        cdef int i, count = popcount(left)
        while left:
            put_int(result.texts, lowest_bit(left), 1)
            left &= left - 1
        result.probe_numbers = array_since(result, start, count)
        for i in range(count):
            put_int(result.texts, self.probes.affirmed >> result.texts.data[start + i] & 1, 4)
        result.probe_values = array_since(result, start + count, count)
        return 0

    cdef int _keep(self, int field, Span text, Py_ssize_t limit) except -1:
        if text.size > limit:
            raise too_large(field_name(field), limit)
        self.signals.text[field] = keep_text(self.result, text)
        return 0


cdef Normalizer run(records, uint64_t seed):
    cdef Normalizer normalizer = normalizer_for(seed, new_result())
    for record in records:
        normalizer.read_record(span_of(record))
    normalizer.finish()
    return normalizer


def check(records):
    """Runs the stage alone, for benchmarks and fuzzing. Raises Refusal."""
    run(records, 1)


def normalize(records, uint64_t seed=1):
    """The hash of each known signal, and the text of each string that was kept, by name."""
    cdef Normalizer normalizer = run(records, seed)
    cdef Span text
    cdef int field
    values, texts = {}, {}
    for field in [*range(signal_count), LINKED_ID, TAGS, URL]:
        text = normalizer.text(field)
        if text.size and field != at.fonts and field != at.languages:
            texts[field_name(field)] = text.data[:text.size].decode()
        if field < signal_count and normalizer.signals.value[field]:
            values[field_name(field)] = normalizer.signals.value[field]
    return values, texts
