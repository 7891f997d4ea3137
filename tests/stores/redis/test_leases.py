import time

from tracio.stores.redis import leases


def test_a_host_that_starts_removes_the_leases_of_hosts_long_dead(new_redis):
    client, now = new_redis().client, int(time.time())
    ages = {"dead": leases.FORGOTTEN_AFTER_S + 60, "lapsed": leases.LAPSED_AFTER_S + 60, "live": 0}
    client.hset(leases.KEY, mapping={host: f"1 {now - age}" for host, age in ages.items()})
    leases.renew(client, "new", 1, 0, 0)
    assert set(client.hkeys(leases.KEY)) == {b"lapsed", b"live", b"new"}
