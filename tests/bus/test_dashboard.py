"""The Grafana dashboard's queries, on a real Prometheus that scrapes slicectl."""

import contextlib
import http.server
import json
import socket
import subprocess
import threading
import urllib.parse
import urllib.request
from pathlib import Path

from fakehost.loads import Leak, limited_service
from fakehost.waiting import wait_for

TREE = Path(__file__).parents[2]
DASHBOARD = json.loads((TREE / "data/grafana-dashboard.json").read_text())
VARIABLES = {"$instance": ".*", "$__rate_interval": "1m"}


@contextlib.contextmanager
def exporter(text):
    """Stands in for node_exporter."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write(text.encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def prometheus(folder, target):
    """Gives a function that runs a query."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
    job = {"job_name": "node", "scrape_interval": "1s", "static_configs": [{"targets": [target]}]}
    (folder / "config.yml").write_text(json.dumps({"scrape_configs": [job]}))
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def query(expression):
        with direct.open(f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}") as answer:
            return json.load(answer)["data"]["result"]

    def has_samples(count):
        with contextlib.suppress(OSError):
            return query(f"count_over_time(sliced_up[1m]) >= {count}")

    command = [TREE / "build/prometheus", "--config.file=config.yml", f"--web.listen-address={address}"]
    with subprocess.Popen(command, cwd=folder) as server:
        try:
            for count in 1, 2:
                wait_for(lambda count=count: has_samples(count), "a scrape")
            yield query
        finally:
            server.kill()


def test_every_panel_shows_something(host, sliced, tmp_path):
    limited_service(host, "web.service")
    host.write("/sys/class/block/sda/stat", "1 " * 17)
    with Leak(host) as leak:
        leak.await_incident(sliced)
        text = host.slicectl("metrics").stdout

    with exporter(text) as target, prometheus(tmp_path, target) as query:
        for panel in DASHBOARD["panels"]:
            (expression,) = (entry["expr"] for entry in panel["targets"])
            for name, value in VARIABLES.items():
                expression = expression.replace(name, value)
            series = query(expression)
            assert series, panel["title"]
            legend = panel["targets"][0]["legendFormat"]
            for label in series[0]["metric"]:
                legend = legend.replace(f"{{{{{label}}}}}", "")
            assert "{{" not in legend, panel["title"]
