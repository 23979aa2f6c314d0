"""People get their language. Programs, files and the kernel get the same bytes in every locale."""

# Chinese punctuation is meant.
# ruff: noqa: RUF001

import json
import os
import re
import subprocess
import unicodedata
from xml.etree import ElementTree

import pytest

from fakehost import loaders
from fakehost.bus import SOURCE_TREE
from fakehost.disks import MODEL
from fakehost.host import DROP_IN

ENGLISH, CHINESE, GERMAN = "C.UTF-8", "zh_CN.UTF-8", "de_DE.UTF-8"
PO = SOURCE_TREE / "po"
POLICY = "data/org.sliced.Sliced1.policy"
HAN = re.compile("[\u4e00-\u9fff]")
FRACTIONS = f"""
[Slice workload]
MemoryLow=33.5%
IOWriteBandwidthMax=/srv 1.5M
[Disk acme]
MatchModel=Acme*
CostModel={MODEL}
CostQoS=rpct=95.5 rlat=2.5ms min=50.25 max=99.75
"""


def run(*command, **environment):
    result = subprocess.run(command, cwd=SOURCE_TREE, env=os.environ | environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.fixture(scope="module")
def build(pytestconfig):
    return pytestconfig.getoption("--build-dir").resolve()


@pytest.fixture(scope="module")
def locales(tmp_path_factory):
    directory = tmp_path_factory.mktemp("locales")
    for name in CHINESE, GERMAN:
        run("localedef", "--no-archive", "-i", name.split(".")[0], "-f", "UTF-8", directory / name)
    assert run("locale", "decimal_point", LOCPATH=str(directory), LC_ALL=GERMAN) == ",\n"
    return directory


@pytest.fixture
def speak(host, build, locales):
    """Installs the catalog. The result sets the locale of what starts from then on."""
    options = json.loads((build / "meson-info/intro-buildoptions.json").read_text())
    values = {option["name"]: option["value"] for option in options}
    catalog = host.path(os.path.join(values["prefix"], values["localedir"], "zh_CN/LC_MESSAGES/sliced.mo"))
    catalog.parent.mkdir(parents=True)
    catalog.write_bytes((build / "po/zh_CN/LC_MESSAGES/sliced.mo").read_bytes())
    return lambda name: host.product.environment.update(LOCPATH=str(locales), LC_ALL=name)


def width(text):
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def paragraph(output, start):
    (lines,) = (text.splitlines() for text in output.split("\n\n") if text.startswith(start))
    return lines


def assert_table(output, *headings):
    """Two blanks part the columns. A heading that starts with ">" is aligned to the right."""
    rows = [list(re.finditer(r"\S+( \S+)*", line)) for line in paragraph(output, headings[0] + "  ")]
    assert len(rows) > 1 and [cell[0] for cell in rows[0]] == [heading.lstrip(">") for heading in headings]
    for heading, *cells in zip(headings, *rows, strict=True):
        edges = {width(cell.string[: cell.end() if heading[0] == ">" else cell.start()]) for cell in cells}
        assert len(edges) == 1, f"{heading} does not line up:\n{output}"


def value_columns(output, *labels):
    found = [re.findall(rf"^ *{label} +", output, re.MULTILINE) for label in labels]
    assert all(found), output
    return {width(start) for starts in found for start in starts}


@pytest.mark.parametrize("language", (PO / "LINGUAS").read_text().split())
def test_every_message_is_translated(language, tmp_path):
    sources = [
        str(path.relative_to(SOURCE_TREE))
        for path in sorted(SOURCE_TREE.glob("src/**/*.[ch]"))
        if path.relative_to(SOURCE_TREE).parts[1] not in ("daemon", "generator")
    ]
    options = re.findall(r"'(--[^']+)'", (PO / "meson.build").read_text())
    everything = run("xgettext", *options, "-o-", f"{POLICY}.in", *sources, GETTEXTDATADIRS=str(PO))
    listed = run("xgettext", *options, "-o-", "--files-from=po/POTFILES", GETTEXTDATADIRS=str(PO))
    assert set(everything.split("\n\n")) == set(listed.split("\n\n")), "po/POTFILES lacks a file"
    assert 'msgid "Cannot write the output."' in everything

    # msgcmp takes fuzzy and empty translations as missing. The catalog's own flags may be out of date.
    template, merged = tmp_path / "sliced.pot", tmp_path / "merged.po"
    template.write_text(f'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n{everything}')
    run("msgcmp", PO / f"{language}.po", template)
    run("msgmerge", "--quiet", "-o", merged, PO / f"{language}.po", template)
    run("msgfmt", "--check", "-o", tmp_path / "sliced.mo", merged)


def test_the_polkit_prompts_are_translated(build):
    actions = ElementTree.parse(build / POLICY).findall("action")
    assert len(actions) == len(ElementTree.parse(SOURCE_TREE / f"{POLICY}.in").findall("action")) > 0
    for action in actions:
        for tag in "description", "message":
            texts = {
                element.get("{http://www.w3.org/XML/1998/namespace}lang"): element.text
                for element in action.findall(tag)
            }
            assert texts[None].isascii() and HAN.search(texts["zh_CN"])


def test_tables_line_up_in_chinese(host, disk, speak):
    host.configure(FRACTIONS)
    speak(CHINESE)
    plan = host.slicectl("plan", "--full").stdout
    assert_table(plan, "对象", "键", "当前", "将变为")

    host.start()
    status = host.slicectl("status", "--full").stdout
    assert value_columns(status, "状态：", "Cgroup：") == {10}
    assert_table(status, "目标", ">IO 权重", ">内存保护", ">有效值", "状态")
    for output in status, host.slicectl("disks").stdout:
        assert_table(output, "磁盘", ">大小", "型号", "类别", "权重", "成本来源", "状态", "备注")
        assert "由 IOCost 实施" in output and "enforced" in output
    assert_table(host.slicectl("slices").stdout, "目标", "键", "期望值", "实际值", "状态", "来源")
    assert_table(
        host.slicectl("pressure").stdout, "目标", ">CPU 部分", ">全部", ">内存 部分", ">全部", ">IO 部分", ">全部"
    )


def test_doctor_speaks_chinese(host, sliced, speak):
    speak(CHINESE)
    output = host.slicectl("doctor", status=1).stdout
    assert value_columns(output, "依据：", "修复：") == {12}
    *findings, summary = output.split("\n\n")
    assert len(findings) > 1 and summary.startswith("错误：0，警告：")
    for finding in findings:
        severity, message = finding.splitlines()[0].split(": ", 1)
        assert severity in ("警告", "提示") and HAN.search(message)
    assert "[not-enabled]" in output and "systemctl enable sliced\n" in output
    # A format with PRIu64 takes another way through the catalog.
    assert re.search(r"运行：fallocate -l \d+M FILE", output)


def test_explain_speaks_chinese(host, disk, speak):
    host.configure(FRACTIONS)
    host.start()
    speak(CHINESE)
    output = host.slicectl("explain", "workload", "/srv").stdout
    assert value_columns(output, "Cgroup：", "路径：") == {9}
    assert re.search(r"sda：\d+\.\d%，由 IOCost 实施", output)
    assert "IOWriteBandwidthMax=1.5M，由 workload.slice 的 io.max 实施" in output
    assert "MemoryMin：无：它和它的上级都未设置" in output


def test_config_errors_are_in_chinese(host, speak):
    host.configure("[Slice workload]\nIOWeight=0\nIOWieght=5\nnonsense\n")
    speak(CHINESE)
    assert host.slicectl("check", status=1).stderr.splitlines() == [
        f"{DROP_IN}:2: IOWeight=：0 超出范围：最小值为 1",
        f"{DROP_IN}:3: 未知的键“IOWieght”；是否想输入 IOWeight？",
        f"{DROP_IN}:4: 应为 Key=value，实际为“nonsense”",
    ]


def test_output_for_programs_is_the_same_in_every_locale(host, disk, speak):
    def same_everywhere(*arguments):
        outputs = set()
        for name in ENGLISH, CHINESE, GERMAN:
            speak(name)
            outputs.add(host.product.run("slicectl", *arguments, status=None).stdout)
        (output,) = outputs
        return output

    host.configure(FRACTIONS + "[Slice backup]\nMemoryLow=5\n")
    host.start()
    host.poke(host.path("/proc/pressure/io"), "some avg10=1.25 avg60=0.50 avg300=0.10 total=77")
    for command, piece in [
        ("check", "min=50.25"),
        ("--json check", "less than a megabyte"),
        ("--json plan", "less than a megabyte"),
        ("--json status", "less than a megabyte"),
        ("--json slices", "33.5%"),
        ("--json disks", "rpct=95.50"),
        ("--json pressure", "1.25"),
        ("--json doctor", "sliced is not enabled"),
        ("--json explain workload /srv", "neither it nor an ancestor"),
    ]:
        assert piece in same_everywhere(*command.split())
    host.configure("[Slice workload]\nIOWeight=0\n")
    assert "out of range" in same_everywhere("--json", "check")


@pytest.mark.parametrize("name", [ENGLISH, CHINESE, GERMAN])
def test_the_daemon_ignores_the_locale(host, disk, speak, name):
    host.configure(FRACTIONS + "[Slice backup]\nMemoryLow=5\n")
    speak(name)
    sliced = host.start()
    assert [text.strip() for path, text in host.server.writes if "io.cost" in path] == [
        f"8:0 ctrl=user {MODEL}",
        "8:0 enable=1 ctrl=user rpct=95.50 rlat=2500 wpct=0.00 wlat=25000 min=50.25 max=99.75",
    ]
    assert "wbps=1500000 " in host.value("workload.slice", "io.max")
    assert "less than a megabyte" in sliced.findings("value-suspicious")[0]
    host.stop()
    assert "less than a megabyte" in host.product.log() and host.product.log().isascii()


@pytest.mark.kernel(mode="hybrid")
def test_migrate_keeps_the_language_out_of_files_and_of_what_it_parses(host, speak):
    loaders.install_grub(host)
    loaders.add_program(host, "runc", '#!/bin/sh\n[ "$LC_ALL" = C ] && echo runc version 0.9\n')
    written = set()
    for name in ENGLISH, GERMAN, CHINESE:
        speak(name)
        output = host.slicectl("migrate", "--yes").stdout
        assert "runc 0.9 " in output
        written.add(host.path("/etc/default/grub.d/zz-sliced.cfg").read_text())
        host.slicectl("migrate", "--undo", "--yes")
    assert len(written) == 1 and value_columns(output, "当前：", "之后：") == {9}


def test_top_lines_up_in_chinese(host, sliced, speak):
    def ends(line):
        return {width(line[: word.end()]) for word in re.finditer(r"\S+", line)}

    speak(CHINESE)
    assert "选项：" in host.slicectl("top", "--help").stdout
    lines = host.slicectl("top", "--delay=100ms").stdout.splitlines()
    first = next(n for n, line in enumerate(lines) if line.startswith("SLICE 或单元"))
    upper, lower, row = lines[first : first + 3]
    # The five columns of figures end where both of their headings do.
    assert len(ends(upper) & ends(lower) & ends(row)) == 5
