"""Runs OpenSearch on loopback. `python -m tests.support.opensearch` keeps one until Ctrl-C."""

import contextlib
import json
import os
import pwd
import shutil
from pathlib import Path

from tests.support.search_server import SearchServer
from tests.support.tools import TOOLS, free_port, require


class OpenSearch(SearchServer):
    kind = "opensearch"
    ready_path = "/_cluster/health?wait_for_status=yellow"

    def configure(self):
        program = Path(require("opensearch")).resolve()
        # conda's package lacks this empty folder, and the server's user may not create it.
        (program.parents[1] / "plugins").mkdir(exist_ok=True)
        config = self.folder / "config"
        config.mkdir()
        shutil.copy(program.parents[1] / "config/log4j2.properties", config)
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": free_port(),
            "path.data": str(self.folder / "data"),
            "path.logs": str(self.folder / "logs"),
            "cluster.routing.allocation.disk.threshold_enabled": False,
        }
        (config / "opensearch.yml").write_text(json.dumps(settings))
        # The stock options log into the installation, which is not ours to write to.
        stock = (program.parents[1] / "config/jvm.options").read_text().splitlines()
        options = [line for line in stock if "logs/" not in line and not line.startswith("-Xm")]
        options += ["-Xms512m", "-Xmx512m", "-XX:-AlwaysPreTouch", *self.jvm]
        (config / "jvm.options").write_text("\n".join(options))

        environment = {
            "PATH": os.defpath,
            "OPENSEARCH_PATH_CONF": str(config),
            "OPENSEARCH_TMPDIR": str(self.folder),
        }
        if program.is_relative_to(TOOLS.resolve()):
            environment["OPENSEARCH_JAVA_HOME"] = str(TOOLS / "lib/jvm")
        popen = {"env": environment}
        if os.geteuid() == 0:  # OpenSearch does not run as root
            nobody = pwd.getpwnam("nobody")
            for path in [self.folder, *self.folder.rglob("*")]:
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
            popen |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        return [program], popen

    def search(self, name, query="*:*"):
        """The documents that a query finds, by id. Nothing while the index is missing."""
        self.send("POST", f"/{name}/_refresh")
        body = {"size": 10_000, "query": {"query_string": {"query": query}}}
        status, answer = self.send("POST", f"/{name}/_search", body)
        if status in (404, 503):
            return {}
        assert status == 200, answer
        return {hit["_id"]: hit["_source"] for hit in json.loads(answer)["hits"]["hits"]}

    def count(self, name):
        self.call("POST", f"/{name}/_refresh")
        return self.call("GET", f"/{name}/_count")["count"]

    def create_plain(self, name):
        """An index with the server's defaults, which guesses the fields."""
        self.call("PUT", f"/{name}")

    def put_plain(self, name, document):
        """Return whether it was accepted."""
        return self.send("POST", f"/{name}/_doc", document)[0] == 201

    @contextlib.contextmanager
    def read_only(self, name):
        self.call("PUT", f"/{name}/_settings", {"blocks.write": True})
        yield
        self.call("PUT", f"/{name}/_settings", {"blocks.write": False})

    @contextlib.contextmanager
    def closed(self, name):
        self.call("POST", f"/{name}-v1/_close")
        yield
        self.call("POST", f"/{name}-v1/_open")

    @contextlib.contextmanager
    def without_its_pipeline(self, name):
        self.call("PUT", f"/{name}/_settings", {"default_pipeline": "missing"})
        yield
        self.call("PUT", f"/{name}/_settings", {"default_pipeline": None})

    blocks = (read_only, closed, without_its_pipeline)

    def field_count(self, name):
        return len(self.call("GET", f"/{name}/_field_caps?fields=*")["fields"])

    def drop(self, name, suffixes=("", "-records")):
        """Delete what the indexer made under this name."""
        self.send("DELETE", "/" + ",".join(f"{name}{suffix}-v1" for suffix in suffixes))


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt), OpenSearch() as server:
        print(server.url, flush=True)
        server.process.wait()
