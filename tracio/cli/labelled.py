"""`tracio score` and `tracio fit`: the commands on labelled visits. For a score, tokens can be the labels."""

import argparse
import json
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from tracio.base.errors import OperatorError
from tracio.cli.options import Commands, settings_of
from tracio.cli.replay import add_recording_command, open_recording, probability, weights_of

if TYPE_CHECKING:
    from tracio.identity.visits import VisitRecord


def register(commands: Commands) -> None:
    scoring, fitting = add_recording_command(commands, "score", score), add_recording_command(commands, "fit", fit)
    for parser, use in ((scoring, "report only on"), (fitting, "keep out of the fit")):
        parser.add_argument("--truth", metavar="CSV", help="a row per visit with its device, and perhaps its group")
        parser.add_argument("--holdout", type=probability, metavar="SHARE", help=f"{use} this share of the devices")
    scoring.add_argument("--vpn", action="store_true", help="give every visit with empty storage a fresh address")
    scoring.add_argument("--from-tokens", action="store_true", help="estimate from the token visits, with no truth")
    scoring.add_argument("--json", action="store_true", help="print JSON")
    fitting.add_argument("--output", required=True, metavar="FILE", help="where to write the weights")
    fitting.add_argument("--source", metavar="TEXT", help="a note on the data, kept with the weights")


def _read(arguments: argparse.Namespace) -> Iterator["VisitRecord"]:
    from tracio.identity.accuracy import labelled
    from tracio.identity.visits import read_visits

    with (
        open_recording(arguments.file) as file,
        Path(arguments.truth).open("rb") if arguments.truth else nullcontext() as truth,
    ):
        yield from labelled(read_visits(file), truth)


def score(arguments: argparse.Namespace) -> None:
    """Replay labelled visits, and report how many were recognised and how many merged."""
    from tracio.identity.accuracy import Scorecard, is_held_out, on_fresh_addresses
    from tracio.identity.replay import replay

    if arguments.from_tokens:
        _score_from_tokens(arguments)
        return
    card = Scorecard()

    def count(visit: "VisitRecord", answer: bytes, _: object) -> None:
        result = json.loads(answer)
        counts = not arguments.holdout or is_held_out(visit.device, arguments.holdout)
        card.add(visit, result["visitor_id"], result["confidence"], counts=counts)

    visits = on_fresh_addresses(_read(arguments)) if arguments.vpn else _read(arguments)
    replay(visits, count, weights_of(arguments), settings_of(arguments).idle_days)
    if arguments.json:
        print(json.dumps({group: figures._asdict() for group, figures in card.figures().items()}))
        return
    print(
        f"{'group':12}{'empty-storage visits':>22}{'recognised':>13}{'merged':>13}{'precision':>13}{'calibration':>13}"
    )
    for group, (visit_count, *shares) in card.figures().items():
        print(f"{group:12}{visit_count:22,}" + "".join(f"{share:13.2%}" for share in shares))


def _score_from_tokens(arguments: argparse.Namespace) -> None:
    from tracio.identity.estimate import BIASES, describe, estimate
    from tracio.identity.replay import audit
    from tracio.identity.visits import read_visits

    if arguments.truth or arguments.holdout or arguments.vpn:
        raise OperatorError("--from-tokens reads no true devices, so it takes none of --truth, --holdout and --vpn")
    weights = weights_of(arguments)
    with open_recording(arguments.file) as file:
        found = estimate(audit(read_visits(file), weights, settings_of(arguments).idle_days))
    if found is None:
        raise OperatorError("no visit came with a token; give the visits of one browser the same `storage`")
    if arguments.json:
        print(json.dumps({**found.to_json(), "threshold": weights.threshold, "biases": BIASES}))
    else:
        print(describe(found))


def fit(arguments: argparse.Namespace) -> None:
    """Fit matching weights to labelled visits, for `tracio serve --weights`."""
    try:
        from tracio.identity.fit import fit
    except ImportError:
        raise OperatorError("fitting needs NumPy and SciPy; in a checkout, run `pip install '.[fit]'`") from None
    if arguments.file == "-":
        raise OperatorError("fitting reads the visits several times, so give a file")
    source = arguments.source or Path(arguments.file).name
    weights = fit(lambda: _read(arguments), weights_of(arguments), source, arguments.holdout or 0.0)
    Path(arguments.output).write_bytes(weights.to_json())
    print(f"Wrote {arguments.output}. Check it with `tracio score --weights {arguments.output}` on other visits.")
