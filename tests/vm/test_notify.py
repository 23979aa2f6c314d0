"""[Notify] under a real systemd, with the examples against a real mail server and a real web server."""

import email
import json

import pytest

from lab import CappedDisk, docs, product, users
from lab.loads import CULPRIT, VICTIM, run_service
from lab.users import Volume

WEB_SERVER = """import http.server
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        with open("/var/log/posts", "ab") as posts:
            posts.write(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204 if self.headers["Content-Type"] == "application/json" else 415)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
"""


def start_web_server(guest):
    guest.write("/usr/local/bin/web.py", WEB_SERVER)
    run_service(guest, "test-web", "python3 /usr/local/bin/web.py")
    guest.wait_for(": </dev/tcp/127.0.0.1/8080")


def posts(guest):
    return [json.loads(line) for line in guest.read("/var/log/posts").splitlines()]


def mails(guest):
    return [
        email.message_from_string("From " + text) for text in f"\n{guest.read('/var/mail/alice')}".split("\nFrom ")[1:]
    ]


def test_a_test_and_the_daily_report_arrive_by_mail_and_by_webhook(boot):
    guest = boot()
    product.enable(guest)
    start_web_server(guest)
    follow_how_to(guest)
    guest.run("systemctl start sliced-report.service")

    assert [post["Event"] for post in posts(guest)] == ["test", "report"]
    assert posts(guest)[-1]["Report"]["Host"] == "lab"
    test, report = mails(guest)
    assert test["Subject"].startswith("lab: This is a test") and "Too small, or a neighbour?" in report.get_payload()
    assert "07:00:00" in guest.run("systemctl show -P NextElapseUSecRealtime sliced-report.timer").stdout
    assert "8080" not in guest.run("journalctl -u 'sliced*'").stdout

    guest.run("systemctl stop test-web")
    failed = guest.run("slicectl notify --test", check=False, timeout=120)
    assert failed.returncode == 1 and "notify-webhook.sh has failed" in failed.stderr
    assert "A notice was lost" in guest.run("slicectl status; systemctl is-system-running").stdout


def follow_how_to(guest):
    for block in docs.how_to("be-told"):
        docs.follow(
            guest, block.replace("ops@example.org", "alice").replace("https://example.org", "http://127.0.0.1:8080")
        )


def test_names_stay_text(host):
    hostile = "$(touch /run/escaped) `touch /run/escaped` ${HOME} %H \\x41 \"'; 数据"
    command = """sh -c 'printf "%s\\n" "$1" "$SLICED_MESSAGE" "$SLICED_DETAILS" >/run/told; cat >>/run/told' sh"""
    product.configure(host, f"[Notify]\nExec={command} $SLICED_MESSAGE\n")
    host.write("/run/hostile", hostile)
    host.run(f"""text=$(</run/hostile); busctl call {product.MANAGER} Notify ssss test "$text" "$text" "$text" """)
    assert host.read("/run/told").splitlines() == [hostile] * 4
    host.run("! test -e /run/escaped")


@pytest.mark.slow
def test_an_episode_is_told_across_a_reboot_beside_a_command_that_hangs(boot):
    guest = boot()
    product.enable(guest)
    start_web_server(guest)
    follow_how_to(guest)
    product.configure(guest, "[Notify]\nExec=sleep infinity\nMinDuration=12s\n", "10-hang.conf")
    volume = Volume(guest.plug(CappedDisk("data")))
    users.start_victim(guest, "reader", volume)
    users.start_flood(guest, "random", volume)

    guest.wait_for(f"grep 'Subject: lab: {CULPRIT} flooded' /var/mail/alice && grep began /var/log/posts", timeout=90)
    guest.wait_for("slicectl status --full | grep 'sleep has failed or taken too long'", timeout=150)
    guest.run(f"! pgrep -f 'slee[p] infinity' && slicectl disks | grep 'holding {CULPRIT}'")
    guest.reboot()
    start_web_server(guest)
    guest.wait_for("grep 'Subject: lab: Over after' /var/mail/alice && grep ended /var/log/posts", timeout=90)

    print(guest.read("/var/mail/alice"))
    began, ended = (post["Episode"] for post in posts(guest) if "Episode" in post)
    assert began["id"] == ended["id"] and began["victim"] == VICTIM and began["end"] == 0 < ended["end"]
    assert "fio" not in guest.read("/var/log/posts")
