"""Short chaos runs. `benchmarks/chaos.py` makes the long ones."""

from support.chaos import OnOneRedis, UnderSentinel


def test_nothing_is_lost_or_doubled(tmp_path):
    chaos = OnOneRedis(300, verifying=True)
    wrong = chaos.run(tmp_path, chaos.FAULTS)
    assert wrong == dict.fromkeys(wrong, 0)


def test_nothing_that_was_confirmed_is_lost_to_a_failover_or_a_full_redis(tmp_path):
    wrong = UnderSentinel(200).run(tmp_path, ["kill_master", "fill"])
    assert wrong == dict.fromkeys(wrong, 0)
