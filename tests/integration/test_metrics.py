"""`sumgate metrics` and `sumgate health`, beside real workers."""

from sumgate.store.counting import MAX_MODEL_LABELS
from support.mixed_run import USAGE, mixed_run
from support.monitoring import exporter_of
from support.scripted import error
from support.servers import LEASE, until
from support.texts import GOOD, chunk


def named(metrics, name):
    return {key[1:]: value for key, value in metrics.items() if key[0] == name and value}


def test_the_figures_are_those_of_the_run(pipeline):
    with exporter_of(pipeline) as exporter:
        assert exporter.address().startswith("127.0.0.1:")
        empty = exporter.scrape()
        assert empty["chunks_total", "failed"] == empty["attempts_total", "submitted", "none"] == 0
        assert empty["workers",] == 0
        pipeline.start()
        mixed_run(pipeline)
        until(lambda: exporter.scrape()["workers",] == 2)
        metrics, text = exporter.scrape(), exporter.text()
        assert exporter.stop() == 0
    assert 'sumgate_chunks_total{status="accepted"} 3.0\n' in text
    assert 'sumgate_attempts_total{kind="submitted",reason="none"} 1.0\n' in text
    assert named(metrics, "chunks_total") == {("accepted",): 3, ("held",): 1, ("failed",): 1}
    assert named(metrics, "attempts_total") == {
        ("submitted", "none"): 1,
        ("submitted", "notJSON"): 1,
        ("submitted", "wrongLanguage"): 1,
        ("submitted", "languageIndeterminate"): 1,
        ("submitted", "copiedSource"): 1,
        ("generated", "none"): 1,
        ("generated", "copiedSource"): 2,
        ("translated", "none"): 1,
        ("translated_back", "none"): 1,
    }
    assert named(metrics, "first_attempts_total") == {
        ("theirs", "pass"): 1,
        ("theirs", "reject"): 4,
    }
    assert metrics["tokens_total", "theirs", "prompt"] == 5000
    assert sum(named(metrics, "tokens_total").values()) == 5500 + 5 * 120
    assert metrics["time_to_result_seconds_bucket", "3600"] == 5
    assert named(metrics, "model_latency_seconds_count") == {
        ("generated",): 3,
        ("translated",): 1,
        ("translated_back",): 1,
    }
    assert metrics["dead_letters_total",] == metrics["duplicates_total",] == 1
    assert metrics["chunks_parked",] == 2
    assert named(metrics, "breaker_state") == {("model", "closed"): 1}


def test_warnings_are_counted_by_rule(pipeline):
    pipeline.start(severity='{"new_number": "warn"}')
    pipeline.send(
        chunk(), chunk(GOOD | {"points": [*GOOD["points"], "The work costs 7,431 euros."]})
    )
    pipeline.wait("document", 2)
    with exporter_of(pipeline) as exporter:
        assert named(exporter.scrape(), "warnings_total") == {("new_number",): 1}


def test_work_that_waits_shows_as_backlog_and_a_wrong_key_as_the_breaker(pipeline):
    pipeline.model.handler = lambda request: error(401)
    pipeline.send(chunk("Sure!"), chunk("Sure!"))
    with exporter_of(pipeline) as exporter:
        metrics = exporter.scrape()
        assert named(metrics, "backlog") == {("judge",): 2}
        assert list(named(metrics, "backlog_oldest_seconds")) == [("judge",)]
        pipeline.start()
        until(lambda: exporter.scrape().get(("breaker_state", "model", "paused")))
        assert named(exporter.scrape(), "backlog") == {("regenerate",): 2}


def test_counts_are_exact_across_kills_and_labels_are_bounded(pipeline):
    names = [f"model-{n}" for n in range(1500)]
    pipeline.send(*(chunk(model=name, usage=USAGE) for name in names))
    stream = pipeline.key("out")
    for _ in range(3):
        before = pipeline.redis.xlen(stream)
        worker = pipeline.start(lease_seconds=1)
        until(lambda before=before: before < pipeline.redis.xlen(stream) or before == 3000)
        worker.kill()
    pipeline.start(lease_seconds=LEASE)
    until(lambda: pipeline.redis.xlen(stream) >= 3000)
    with exporter_of(pipeline) as exporter:
        metrics = exporter.scrape()
    assert named(metrics, "chunks_total") == {("accepted",): 1500}
    assert sum(named(metrics, "tokens_total").values()) == 1500 * 1100
    first = named(metrics, "first_attempts_total")
    assert len(first) == MAX_MODEL_LABELS + 1
    assert first["other", "pass"] == 1500 - MAX_MODEL_LABELS


def test_a_models_name_stays_one_label(running):
    name = 'a|b"\n\\}'
    running.finish(chunk(model=name))
    with exporter_of(running) as exporter:
        assert exporter.scrape()["first_attempts_total", name, "pass"] == 1


def test_without_redis_it_says_only_that_and_then_goes_on_from_the_same_counts(fragile):
    fragile.start()
    fragile.finish(chunk())
    with exporter_of(fragile) as exporter:
        assert exporter.scrape()["redis_up",] == 1
        fragile.server.kill()
        assert exporter.scrape() == {("redis_up",): 0}
        assert exporter.lines("redis_unavailable")
        fragile.server.start()
        until(lambda: exporter.scrape().get(("chunks_total", "accepted")) == 1)


def test_a_port_in_use_is_one_line(pipeline):
    done = pipeline.command("metrics", "--port", pipeline.server.port)
    assert done.returncode == 2
    assert done.stderr.startswith("sumgate: cannot listen on 127.0.0.1")
    assert done.stderr.count("\n") == 1


def test_health_follows_the_worker_and_redis(fragile):
    def health():
        done = fragile.command("health")
        return done.returncode, done.stdout + done.stderr

    assert health() == (1, "sumgate: no worker on this host has been heard of lately\n")
    worker = fragile.start("--queues", "judge")
    until(lambda: health() == (0, "healthy: judge\n"))
    worker.kill()
    until(lambda: health()[0] == 1, pause=1)
    fragile.server.kill()
    status, said = health()
    assert status == 1
    assert "cannot reach Redis" in said
