import gzip
import io
import json
import random

import pytest

from tests.harness import devices
from tests.harness.server import run_tracio
from tracio.base.errors import OperatorError
from tracio.identity.accuracy import Figures, Scorecard, labelled
from tracio.identity.visits import MAX_LINE_BYTES, read_visits

EPOCH_S = 1_790_000_000  # 2026-09-21T14:13:20Z


def line(**fields):
    return json.dumps({"time": EPOCH_S, "ip": "100.64.0.1", "signals": devices.laptop(), **fields}) + "\n"


def read(data):
    return [visit._replace(line=0) for visit in read_visits(io.BytesIO(data))]


CLEAN = line(storage="é") + line(time=EPOCH_S + 60)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "  \n\n \t\n").encode(),
        CLEAN.rstrip().encode(),
        gzip.compress(CLEAN.encode("utf-8-sig")),
        b"".join(gzip.compress(part.encode("utf-8-sig")) for part in CLEAN.splitlines(keepends=True)),
    ],
    ids=["bom", "utf-16", "crlf", "cr", "blank lines", "no last newline", "gzip", "concatenated"],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert read(saved) == read(CLEAN.encode())


@pytest.mark.parametrize(
    "time",
    ["2026-09-21T14:13:20Z", "2026-09-21 16:13:20.000+02:00", "2026-09-21t14:13:20", EPOCH_S * 1000, str(EPOCH_S)],
)
def test_a_time_reads_the_same_however_it_is_written(time):
    assert read(line(time=time).encode())[0].time_ms == EPOCH_S * 1000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        ("{", "not one JSON object"),
        (line(time="01/02/2026"), "time '01/02/2026'"),
        (line(time=EPOCH_S * 10**6), "out of range"),
        (line(ip="localhost"), "ip must be"),
        (line(ip=None), "ip"),
        (f"[{line().strip()}]", "not a JSON array"),
        (line(signals={"cores": float("nan")}), "NaN is no JSON number"),
        (line(signals=[]), "signals must be an object"),
        (line(signals={"cores": "8"}), "cores must be a number"),
        (" " * MAX_LINE_BYTES, "over the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_named_by_its_number_after_the_earlier_results(bad, complaint):
    done = run_tracio("replay", "-", stdin=(line() + "\n" + bad).encode())
    assert (done.returncode, len(done.stdout.splitlines()), len(done.stderr.splitlines())) == (1, 1, 1)
    assert done.stderr.startswith("tracio: line 3: ")
    assert complaint in done.stderr


@pytest.mark.slow
def test_replay_answers_each_visit_repeatably_and_touches_no_store(tmp_path):
    text = line(storage="a") + line(storage="a", time=EPOCH_S + 60) + line(time=EPOCH_S + 120)
    text += line(signals={"model": "\ud83d", "tags": 1}, ip="2001:db8::1")
    (tmp_path / "visits").write_text(text)
    first = run_tracio("replay", tmp_path / "visits", "--data-dir", tmp_path / "data")
    answers = list(map(json.loads, first.stdout.splitlines()))
    assert [answer["match"] for answer in answers] == ["new", "token", "hardware", "new"]
    assert answers[2]["last_seen_at"] == (EPOCH_S + 60) * 1000
    assert run_tracio("replay", "-", stdin=text.encode()).stdout == first.stdout
    assert not (tmp_path / "data").exists()


def test_the_scorecard_counts_only_visits_with_empty_storage():
    card = Scorecard()
    rows = [("d1", "a", "A", 1), ("d1", "a", "A", 1), ("d1", "b", "A", 0.9), ("d2", "c", "A", 0.9), ("d1", "d", "B", 1)]
    for device, storage, visitor_id, confidence in rows:
        card.add(read(line(device=device, storage=storage).encode())[0], visitor_id, confidence)
    assert card.figures() == {
        "all": pytest.approx(Figures(4, recognised=0.5, merged=0.25, precision=0.5, calibration=0.4))
    }


@pytest.mark.parametrize("truth", ["device,group\n1,x\n2,y\n", "\ufeffGroup; Device\r\nx;1\r\n\r\ny; 2\r\n;\r\n"])
def test_labels_can_come_from_a_spreadsheet(truth):
    visits = labelled(read(CLEAN.encode()), io.BytesIO(truth.encode()))
    assert [(visit.device, visit.group) for visit in visits] == [("1", "x"), ("2", "y")]


def test_labels_in_the_visits_read_as_they_look():
    (visit,) = read(line(device=" pc\xa01", group="cafe\u0301", ip=" 100.64.0.1\xa0").encode())
    assert (visit.device, visit.group, visit.ip) == ("pc 1", "café", "100.64.0.1")


def test_labels_must_match_the_visits_in_number():
    with pytest.raises(OperatorError, match="fewer rows"):
        list(labelled(read(CLEAN.encode()), io.BytesIO(b"device\n1\n")))


@pytest.mark.slow
def test_refitting_learns_a_population_that_the_shipped_weights_misjudge(tmp_path):
    """Simulated offices, in which every visit with empty storage is a colleague's identical laptop."""
    draw = random.Random(1)
    visits = [(office, f"{office}-{desk}", office) for office in range(200) for desk in range(2)]
    visits += [(1000 + number, f"nomad-{number}", 1000 + draw.randrange(9000)) for number in range(200) for _ in "ab"]
    with (tmp_path / "visits").open("w") as file:
        for at, (model, device, network) in enumerate(visits):
            signals, ip = devices.laptop(model), devices.address(network)
            file.write(line(time=EPOCH_S + 3600 * at, ip=ip, signals=signals, device=device))

    def score(*flags):
        return json.loads(run_tracio("score", tmp_path / "visits", "--json", "--holdout", 0.3, *flags).stdout)["all"]

    assert run_tracio("fit", tmp_path / "visits", "--output", tmp_path / "weights", "--holdout", 0.3).returncode == 0
    refitted = score("--weights", tmp_path / "weights")
    assert score()["merged"] > 0.15
    assert refitted["merged"] < 0.02
    assert refitted["recognised"] > 0.9
