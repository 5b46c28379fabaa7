"""Runs Solr on loopback, from Maven. `python -m tests.support.solr` keeps one until Ctrl-C."""

import contextlib
import json
import shutil
from pathlib import Path
from urllib.parse import urlencode

from tests.support.maven import maven_jars
from tests.support.search_server import SHORT_LIVED, SearchServer

SOLR_VERSION = "9.10.1"
_ARTIFACTS = [
    ("org.apache.solr", name, SOLR_VERSION) for name in ("solr-core", "solr-test-framework")
]
_FORM = "application/x-www-form-urlencoded"
_FILES = Path(__file__).with_name("solr_home")


class Solr(SearchServer):
    """One SolrCloud node with its ZooKeeper, or with `cores` a standalone server that has those."""

    kind = "solr"
    root = "/solr"
    ready_path = "/admin/cores"

    def __init__(self, jvm=SHORT_LIVED, cores=None):
        super().__init__(jvm)
        self._cores = cores

    def configure(self):
        jars = maven_jars(f"solr-{SOLR_VERSION}", _ARTIFACTS)
        home = self.folder / "home"
        home.mkdir()
        (home / "solr.xml").write_text("<solr/>")
        for core in self._cores or ():
            shutil.copytree(_FILES / "conf", home / core / "conf")
            (home / core / "core.properties").touch()
        mode = "standalone" if self._cores else "cloud"
        properties = [
            f"-Djava.io.tmpdir={self.folder}",
            "-Dzookeeper.4lw.commands.whitelist=*",
            "-Dpkiauth.ttl=60000",
        ]
        java = ["java", "-Xmx512m", *self.jvm, *properties, "-cp", f"{jars}/*"]
        return [*java, _FILES / "StartSolr.java", mode, str(self.port), home, _FILES / "conf"], {}

    def _ready(self):
        return super()._ready() and "Solr is ready" in (self.folder / "log").read_text()

    def search(self, name, query="*:*"):
        """The documents that a query finds, by id. Nothing while the collection is missing."""
        self.send("POST", f"/{name}/update?softCommit=true", {})
        form = urlencode({"q": query, "rows": 10_000, "expandMacros": "false"}).encode()
        status, answer = self.send("POST", f"/{name}/select", form, _FORM)
        if status in (404, 503):
            return {}
        assert status == 200, answer
        return {document["id"]: document for document in json.loads(answer)["response"]["docs"]}

    def count(self, name):
        self.call("POST", f"/{name}/update?softCommit=true", {})
        return self.call("GET", f"/{name}/select?q=*:*&rows=0")["response"]["numFound"]

    def create_plain(self, name):
        """A collection with the default configset, which guesses the fields."""
        self.call("POST", f"/admin/collections?action=CREATE&name={name}&numShards=1")

    def put_plain(self, name, document):
        """Return whether it was accepted."""
        return self.send("POST", f"/{name}/update", [{"id": "plain", **document}])[0] == 200

    @contextlib.contextmanager
    def read_only(self, name):
        modify = f"/admin/collections?action=MODIFYCOLLECTION&collection={name}&readOnly="
        self.call("POST", modify + "true")
        yield
        self.call("POST", modify + "false")

    @contextlib.contextmanager
    def without_its_chain(self, name):
        self.set_update_defaults(name, {"update.chain": "missing"})
        yield
        self.call("POST", f"/{name}/config", {"delete-initparams": "updates"})

    blocks = (read_only, without_its_chain)

    def set_update_defaults(self, name, defaults):
        params = {"name": "updates", "path": "/update/**", "defaults": defaults}
        self.call("POST", f"/{name}/config", {"add-initparams": params})

    def field_count(self, name):
        return len(self.call("GET", f"/{name}/schema/fields")["fields"])

    def drop(self, name, suffixes=("", "-records")):
        """Delete what the indexer made under this name."""
        for suffix in suffixes:
            self.send("POST", f"/admin/collections?action=DELETE&name={name}{suffix}")


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt), Solr() as server:
        print(server.url, flush=True)
        server.process.wait()
