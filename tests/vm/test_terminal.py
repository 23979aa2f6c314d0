"""slicectl on a terminal."""

import shlex

import pytest

from lab import CappedDisk, fio, product
from lab.product import cgroup_file

pytestmark = pytest.mark.slow


class Terminal:
    """With a login session, without which polkit asks for no password."""

    def __init__(self, guest):
        self.guest = guest
        self.tmux("-u new-session -d -x 80 -y 24 'su - alice'")
        self.await_text("alice@lab")
        self.type("export LC_ALL=C.UTF-8")

    def tmux(self, arguments):
        return self.guest.run(f"LC_ALL=C.UTF-8 tmux {arguments} </dev/null").stdout

    def type(self, line):
        self.tmux(f"send-keys {shlex.quote(line)} Enter")

    def await_text(self, pattern):
        capture = 'screen=$(LC_ALL=C.UTF-8 tmux capture-pane -p); echo "$screen"'
        return self.guest.wait_for(f'{capture}; grep -qE {shlex.quote(pattern)} <<<"$screen"', 90).stdout


@pytest.fixture
def terminal(host):
    terminal = Terminal(host)
    yield terminal
    terminal.tmux("kill-server")
    host.run("loginctl terminate-user alice", check=False)
    host.wait_for("! pgrep -u alice")


def test_top_names_who_hurts_whom(host, terminal):
    volume = CappedDisk("volume")
    node = host.plug(volume)
    reader = fio.Job("database", node, "workload.slice", depth=1, rate_iops=100, options=["--ioengine=psync"])
    for job in reader, fio.hog(node):
        fio.start(host, job)

    terminal.type("slicectl top; echo ended with $?")
    print(terminal.await_text(rf"test-database stalls +[0-9]+% while test-hog takes [0-9]+% of {node[5:]}"))

    product.configure(host, product.true_section(volume))
    terminal.await_text(rf">{node[5:]} +iocost .* (8[0-9]|9[0-5])% ")
    screen = terminal.await_text(r" test-database .* [0-9]/91 +(9[5-9]|10[0-5]) .*▁")
    print(screen)
    assert "takes" not in screen

    terminal.tmux("send-keys n")
    terminal.tmux("resize-window -x 130 -y 40")
    print(screen := terminal.await_text("by name.*GRAPH +GRAPH"))
    assert screen.index("hostcritical.slice") < screen.index("system.slice") < screen.index("workload.slice")
    terminal.tmux("resize-window -x 20 -y 3")
    terminal.tmux("send-keys q")
    terminal.await_text("ended with 0")


def test_polkit_asks_for_a_password(host, terminal):
    host.run("echo root:secret | chpasswd")
    host.write(
        "/etc/polkit-1/rules.d/10-lab.rules", 'polkit.addAdminRule(function() { return ["unix-user:root"]; });\n'
    )
    host.run("systemctl restart polkit")

    terminal.type("slicectl set workload IOWeight=77 --no-ask-password; echo refused with $?")
    assert "Access denied" in terminal.await_text("refused with 1")
    terminal.type("slicectl set workload IOWeight=77; echo ended with $?")
    assert "change resource control for good" in terminal.await_text("Password:")
    terminal.type("secret")
    assert "secret" not in terminal.await_text("ended with 0")
    assert cgroup_file(host, "workload.slice/io.weight") == "default 77"
    host.run("! pgrep pkttyagent")
