"""A master, its replicas and three sentinels on loopback, with passwords and perhaps TLS."""

from contextlib import ExitStack

from support.servers import RedisServer, until

NAME = "main"
PASSWORD = "data;p@ss"
SENTINEL_PASSWORD = "watch-pass"


class Replicated:
    """Stands in for a `RedisServer`, and `redis` is whichever is the master now."""

    def __init__(self, folder, tls=None):
        self._folder, self._tls, self._running = folder, tls, ExitStack()
        # A replica that is started again must not wait for the others to ask too.
        options = ("--masterauth", PASSWORD, "--repl-diskless-sync-delay", "0")
        self.servers = [
            RedisServer(self._subfolder(f"data{n}"), *options, password=PASSWORD, tls=tls)
            for n in range(2)
        ]
        self.master = self.servers[0]
        self.sentinels = [self._sentinel(n) for n in range(3)]
        urls = (f"sentinel://:data%3Bp%40ss@127.0.0.1:{s.port}/0" for s in self.sentinels)
        self.url = ";".join(urls) + (f"?ssl_cert_reqs=CERT_REQUIRED&{tls.query}" if tls else "")
        self.settings = {"redis_master": NAME, "sentinel_password": SENTINEL_PASSWORD}

    def __enter__(self):
        with ExitStack() as running:
            for server in self.servers:
                running.enter_context(server)
            self.follow(self.replica)
            for sentinel in self.sentinels:
                running.enter_context(sentinel)
            self.wait_until_ready()
            self._running = running.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()

    @property
    def redis(self):
        return self.master.redis

    @property
    def replica(self):
        return next(server for server in self.servers if server is not self.master)

    def follow(self, server):
        server.redis.execute_command("REPLICAOF", "127.0.0.1", self.master.port)
        until(lambda: server.redis.info("replication").get("master_link_status") == "up")

    def wait_until_ready(self):
        """Until the sentinels know each other and a sound replica, and so can fail over."""

        def ready(sentinel):
            master, replicas = sentinel.sentinel_master(NAME), sentinel.sentinel_slaves(NAME)
            sound = any(replica["flags"] == "slave" for replica in replicas)
            return sound and master["num-other-sentinels"] == 2

        until(lambda: all(ready(s.redis) for s in self.sentinels if s.process.poll() is None))

    def wait_for_failover(self):
        def agreed():
            alive = (s.redis for s in self.sentinels if s.process.poll() is None)
            return all(each.sentinel_master(NAME)["port"] == self.replica.port for each in alive)

        until(agreed)
        self.master = self.replica

    def arm(self, milliseconds):
        """How long a master may be silent. It is long until a test wants a failover."""
        for sentinel in self.sentinels:
            if sentinel.process.poll() is None:
                sentinel.redis.sentinel_set(NAME, "down-after-milliseconds", milliseconds)

    def _subfolder(self, name):
        (self._folder / name).mkdir()
        return self._folder / name

    def _sentinel(self, number):
        folder = self._subfolder(f"sentinel{number}")
        (folder / "sentinel.conf").write_text(
            f"sentinel monitor {NAME} 127.0.0.1 {self.master.port} 2\n"
            f'sentinel auth-pass {NAME} "{PASSWORD}"\n'
            f"sentinel down-after-milliseconds {NAME} 600000\n"
            f"sentinel failover-timeout {NAME} 5000\n"
        )
        config = (folder / "sentinel.conf", "--sentinel")
        return RedisServer(folder, config=config, password=SENTINEL_PASSWORD, tls=self._tls)
