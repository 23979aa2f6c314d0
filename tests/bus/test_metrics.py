"""slicectl metrics, and the alert rules, with real promtool."""

import re
import subprocess
from pathlib import Path

from fakehost.disks import MODEL
from fakehost.loads import limited_service, running_service

HERE = Path(__file__).parent
TREE = HERE.parents[1]


def promtool(*arguments, text=None):
    result = subprocess.run([TREE / "build/promtool", *arguments], input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def samples(text):
    promtool("check", "metrics", text=text)
    return {line.rsplit(" ", 1)[0]: float(line.split()[-1]) for line in text.splitlines() if line[0] != "#"}


def busy_host(host, sliced):
    sliced.set_disk("sda", {"CostModel": MODEL, "CostQoS": "min=50 max=100"})
    sliced.set("workload", {"MemoryMax": "7G", "Units": "missing"})
    host.add_service("web.service")
    host.systemctl("StartUnit", "ss", "web.service", "replace")
    limited_service(host, "job.service")
    sliced.set("web.service", {"IOWeight": 300})
    workload = host.kernel.cgroup("workload.slice")
    host.write("/sys/fs/cgroup/io.stat", "8:0 cost.vrate=50.00\n")
    (workload / "io.stat").write_text("8:0 rbytes=12345678901234 wbytes=2 rios=3 wios=4 cost.usage=1500000\n")
    host.poke(workload / "io.pressure", "some avg10=0.00 total=2500001\nfull avg10=0.00 total=1000000")
    host.poke(workload / "memory.current", "4096")


def test_the_figures_are_the_kernels(host, sliced):
    busy_host(host, sliced)
    found = samples(host.slicectl("metrics").stdout)
    workload = 'slice="workload.slice"'
    expected = {
        "sliced_up": 1,
        'sliced_state{state="active"}': 1,
        'sliced_state{state="degraded"}': 0,
        'sliced_mode{mode="protect"}': 1,
        'sliced_mode{mode="observe"}': 0,
        f'sliced_settings{{{workload},key="IOWeight",state="enforced",reason=""}}': 1,
        f'sliced_members{{{workload},state="pending",reason="unit-not-found"}}': 1,
        f'sliced_slice_io_bytes_total{{{workload},disk="sda",direction="read"}}': 12345678901234,
        f'sliced_slice_io_requests_total{{{workload},disk="sda",direction="write"}}': 4,
        f'sliced_slice_io_cost_seconds_total{{{workload},disk="sda"}}': 1.5,
        f'sliced_slice_stalled_seconds_total{{{workload},resource="io",kind="some"}}': 2.500001,
        f"sliced_slice_memory_bytes{{{workload}}}": 4096,
        f"sliced_slice_memory_protected_bytes{{{workload}}}": 6 << 30,
        'sliced_unit_io_bytes_total{unit="job.service",disk="sda",direction="write"}': 6,
        'sliced_unit_io_max_bytes_per_second{unit="job.service",disk="sda",direction="write"}': 9000,
        'sliced_unit_memory_limit_events_total{unit="job.service"}': 5,
        'sliced_unit_cpu_throttled_seconds_total{unit="job.service"}': 0.5,
        'sliced_incidents_total{resource="io",cause="disk-time"}': 0,
        'sliced_disk_vrate_ratio{disk="sda"}': 0.5,
        'sliced_disk_vrate_at_floor{disk="sda"}': 1,
    }
    assert {name: found.get(name) for name in expected} == expected


def test_json_has_the_same_samples_as_the_text(host, sliced):
    def series(sample):
        labels = ",".join(f'{name}="{value}"' for name, value in sample["labels"].items())
        return sample["name"] + (f"{{{labels}}}" if labels else "")

    busy_host(host, sliced)
    from_json = [(series(sample), sample["value"]) for sample in host.json("metrics")["Metrics"]]
    assert from_json == list(samples(host.slicectl("metrics").stdout).items())


def test_the_manual_and_the_rules_have_the_real_names(host, sliced):
    busy_host(host, sliced)
    names = {name.split("{")[0] for name in samples(host.slicectl("metrics").stdout)}
    # test_tuning.py, test_incidents.py and test_growth.py have the loads that these need.
    names |= {
        "sliced_disk_held_bytes_per_second",
        "sliced_incidents_open",
        "sliced_memory_exhaustion_timestamp_seconds",
    }
    section = (TREE / "data/man/slicectl.1.scd").read_text().split("\n*up*\n")[1].split("\n# ")[0]
    headings = "".join(line for line in section.splitlines() if line.startswith("*"))
    assert {f"sliced_{name}" for name in ["up", *re.findall(r"\*(\w+)\*", headings)]} == names
    assert set(re.findall(r"sliced_\w+", (TREE / "data/prometheus-alerts.yml").read_text())) <= names


def test_only_so_many_units_have_series(host, sliced):
    host.add_service("s0.service")
    host.systemctl("StartUnit", "ss", "s0.service", "replace")
    for n in range(205):
        running_service(host, f"s{n}.service", memory_current=str(n + 1))
    running_service(host, "run-u17.service", memory_current="9999")
    sliced.set("s0.service", {"IOWeight": 300}, force=True)
    found = samples(host.slicectl("metrics").stdout)
    units = {name.split('"')[1] for name in found if name.startswith("sliced_unit_memory_bytes")}
    assert units == {f"s{n}.service" for n in (0, *range(6, 205))} and found["sliced_units_omitted"] >= 5


def test_odd_names_are_escaped(host):
    host.add_disk(ID_MODEL='3.5"\\disk')
    host.start()
    assert any(r'model="3.5\"\\disk"' in name for name in samples(host.slicectl("metrics").stdout))


def test_a_daemon_that_is_down_is_a_sample(host, tmp_path):
    file = tmp_path / "sliced.prom"
    assert "not running" in host.slicectl("metrics", "--output", file).stderr
    assert samples(file.read_text()) == {"sliced_up": 0} and list(tmp_path.iterdir()) == [file]

    (tmp_path / "link").symlink_to(file)
    assert "not a regular file" in host.slicectl("metrics", "-o", tmp_path / "link", status=1).stderr
    assert "missing" in host.slicectl("metrics", "-o", tmp_path / "missing/file", status=1).stderr


def test_the_alerts_fire_and_keep_quiet():
    promtool("test", "rules", HERE / "alerts.yml")
