from tracio.base.shared_memory import SERIES, SeriesCells
from tracio.decisions.rules.ruleset import MAX_ID_LENGTH
from tracio.decisions.series import MAX_ACTIONS, Series, totals


def test_deciders_are_summed_and_a_restarted_one_goes_on():
    one, two = SeriesCells(), SeriesCells()
    for cells, action in ((one, "signup"), (one, "login"), (two, "login"), (one, "login")):
        Series(cells).count((7, action, "allow"))
    assert totals([one, two]) == {(7, "signup", "allow"): 1, (7, "login", "allow"): 3}


def test_a_sites_actions_are_bounded_and_hold_no_address():
    series = Series(cells := SeriesCells())
    for action in (*map(str, range(100)), "0"):
        series.count((7, action, "block"))
    series.count((7, "0", "allow"))
    series.count((8, "reset ann@example.com", "allow"))
    kept = {(7, str(number), "block"): 1 + (number == 0) for number in range(MAX_ACTIONS)}
    assert totals([cells]) == kept | {(7, "other", "block"): 68, (7, "0", "allow"): 1, (8, "other", "allow"): 1}


def test_no_count_is_lost_when_the_memory_is_full():
    series = Series(cells := SeriesCells())
    for site_id in range(2**32 - 5_000, 2**32):
        series.count((site_id, "😀" * MAX_ID_LENGTH, "rule"))
    for outcome in ("allow", "review", "block"):
        series.count((1, "login", outcome))
    found = totals([cells])
    assert (len(found), found.total(), found[0, "other", "block"]) == (SERIES, 5_003, 1)
