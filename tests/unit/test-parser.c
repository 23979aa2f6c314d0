/* Config files as people write them. */

#include "base/finding.h"
#include "support.h"

#define MODEL "rbps=100000000 rseqiops=20 rrandiops=30 wbps=4000000 wseqiops=50 wrandiops=60"

static void assert_normal_form(const char *header, const TextCase *row) {
    g_autofree char *text = g_strconcat(header, row->input, NULL);
    g_autofree char *expected = g_strconcat(header, row->expected, "\n", NULL);

    /* The normal form must read back as itself. */
    FOREACH_STRING (input, STRINGS(text, expected)) {
        g_autoptr(GPtrArray) sections = sections_from(input, LAYER_FILE);
        g_autofree char *printed = sections_print(sections, WITHOUT_EXPIRY);
        g_assert_cmpstr(printed, ==, expected);
    }
}

static const TextCase slice_lines[] = {
    {"ioweight = 500 # why", "IOWeight=500"},
    {"IOWeight=\"10000\" ; was IOWeight=5", "IOWeight=10000"},
    {"IOWeight=5\nIOWeight=1", "IOWeight=1"},
    {"IOWeight=5\nIOWeight=", "IOWeight="},
    {"CPUWeight=Idle", "CPUWeight=idle"},
    {"CPUQuota=150 %", "CPUQuota=150%"},
    {"CPUQuota=infinity", "CPUQuota=infinity"},
    {"MemoryMax=100MB", "MemoryMax=104857600"},
    {"MemoryMax='1.5 G'", "MemoryMax=1610612736"},
    {"MemoryMax=1GiB", "MemoryMax=1073741824"},
    {"MemoryMax=max", "MemoryMax=infinity"},
    {"MemoryMax=Unlimited", "MemoryMax=infinity"},
    {"MemorySwapMax=0", "MemorySwapMax=0"},
    {"MemoryLow=75 %", "MemoryLow=75%"},
    {"MemoryLow=75\u202f%", "MemoryLow=75%"},
    {"MemoryLow=0%", "MemoryLow=0"},
    {"MemoryLow=10%, Max = 768M", "MemoryLow=10% max=805306368"},
    {"MemoryLow=10% max=infinity", "MemoryLow=10%"},
    {"IOWriteBandwidthMax=/srv\t100MB", "IOWriteBandwidthMax=/srv 100000000"},
    {"IOWriteBandwidthMax=/srv 50M/s", "IOWriteBandwidthMax=/srv 50000000"},
    {"IOWriteBandwidthMax=\"/srv 1 MiB/s\"", "IOWriteBandwidthMax=/srv 1048576"},
    {"IOReadBandwidthMax=\"/mnt/disk 2\" 100M", "IOReadBandwidthMax=\"/mnt/disk 2\" 100000000"},
    {"IOReadIOPSMax=/a 5\nIOReadIOPSMax=/b 6\nIOReadIOPSMax=//a/./ 1k", "IOReadIOPSMax=/b 6\nIOReadIOPSMax=/a 1000"},
    {"IOReadIOPSMax=/a 5\nIOReadIOPSMax=\nIOReadIOPSMax=/ max", "IOReadIOPSMax=\nIOReadIOPSMax=/ infinity"},
    {"IODeviceLatencyTargetSec=/srv 25 ms", "IODeviceLatencyTargetSec=/srv 25ms"},
    {"ManagedOOMSwap=KILL", "ManagedOOMSwap=kill"},
    {"Units=a, b.service,c@.service;d@1", "Units=a.service b.service c@.service d@1.service"},
    {"Units=\"a\", 'b' \\\n\tphp8.2-fpm ; the web", "Units=a.service b.service php8.2-fpm.service"},
    {"Units=a b\nUnits=a", "Units=b.service a.service"},
    {"MemoryMax=65536\nforce=\"On\"", "Force=yes\nMemoryMax=65536"},
};

static void test_slice_lines(const void *row) {
    assert_normal_form("[Slice a.slice]\n", row);
}

static const TextCase disk_lines[] = {
    {"matchmodel = \"Acme SSD 900*\"", "MatchModel=Acme SSD 900*"},
    {"MatchModel=Acme\tSSD   900", "MatchModel=Acme SSD 900"},
    {"MatchModel='Acme #2'", "MatchModel=\"Acme #2\""},
    {"MatchModel=A\nMatchModel=A", "MatchModel=A"},
    {"MatchClass=SATA SSD", "MatchClass=sata-ssd"},
    {"Scheduler=MQ_Deadline", "Scheduler=mq-deadline"},
    {"Manage=False", "Manage=no"},
    {"AutoTune=Observe", "AutoTune=observe"},
    {"CostModel=8:16 ctrl=user model=linear " MODEL, "CostModel=" MODEL},
    {"CostModel=259:0 " MODEL " ; measured", "CostModel=" MODEL},
    {"CostModel=rbps=100M rseqiops=20 rrandiops=30 \\\n wbps=4000000 wseqiops=50 wrandiops=60", "CostModel=" MODEL},
    {"CostQoS=min=50 # max=90", "CostQoS=rpct=0.00 rlat=25000 wpct=0.00 wlat=25000 min=50.00 max=10000.00"},
};

static void test_disk_lines(const void *row) {
    assert_normal_form("[Disk a]\n", row);
}

static const TextCase notify_lines[] = {
    {"exec = /bin/mail  ops@example.org # why", "Exec=/bin/mail ops@example.org"},
    {"Exec=logger", "Exec=logger"},
    {"Exec=sh -c 'cat | wall'", "Exec=sh -c \"cat | wall\""},
    {"Exec='/opt/my tools/post' '#ops'", "Exec=\"/opt/my tools/post\" \"#ops\""},
    /* Without the empty argument, the address would become the subject. */
    {"Exec=mail -s '' ops", "Exec=mail -s \"\" ops"},
    {"Exec=/a\nExec=/b\nExec=/a", "Exec=/b\nExec=/a"},
    {"Exec=/a\nExec=\nExec=/b", "Exec=\nExec=/b"},
    {"MinDuration=90", "MinDuration=1min 30s"},
    {"MinDuration=5 minutes", "MinDuration=5min"},
    {"MinDuration=0", "MinDuration=0s"},
    {"Victims=db, web.slice container:shop", "Victims=db\nVictims=web.slice\nVictims=container:shop"},
    {"Victims=db php*.service\nVictims=db", "Victims=php*.service\nVictims=db"},
};

static void test_notify_lines(const void *row) {
    assert_normal_form("[Notify]\n", row);
}

static const TextCase files[] = {
    {"[ host ]\nmode = Observe", "[Host]\nMode=observe\n"},
    {"[Host]\nMode=observe\nMode=protect\n[NOTIFY]\nExec=/a", "[Host]\nMode=protect\n\n[Notify]\nExec=/a\n"},
    {"\ufeff[ slice \"Workload\" ]\r\n\tIOWeight\t=\t5\r\n", "[Slice workload.slice]\nIOWeight=5\n"},
    {"[DISK]\nManage=no", "[Disk]\nManage=no\n"},
    {"[Slice a]\nForce=yes\nIOWeight=5\n[Slice b]\nIOWeight=6",
     "[Slice a.slice]\nForce=yes\nIOWeight=5\n\n[Slice b.slice]\nIOWeight=6\n"},
    {"[Disk a b]\nMatchSerial=1\n[Disk a b]\nManage=no\n[Disk c]\nManage=no",
     "[Disk a b]\nMatchSerial=1\n\n[Disk a b]\nMatchSerial=1\nManage=no\n\n[Disk c]\nManage=no\n"},
};

static void test_files(const void *data) {
    const TextCase *row = data;
    g_autoptr(GPtrArray) sections = sections_from(row->input, LAYER_FILE);
    g_autofree char *printed = sections_print(sections, WITHOUT_EXPIRY);
    g_assert_cmpstr(printed, ==, row->expected);
}

static GPtrArray *findings_of_bad_file(const char *text) {
    g_autoptr(GPtrArray) sections = sections_new();
    GPtrArray *findings = findings_new();

    g_assert_false(sections_parse(sections, text, strlen(text), "bad.conf", LAYER_FILE, findings));
    return findings;
}

/* The mistake is on the last line. */
static void assert_mistake(const char *header, const TextCase *row) {
    g_autofree char *text = g_strconcat(header, row->input, NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GPtrArray) findings = findings_of_bad_file(text);
    g_autofree char *errors = findings_format_errors(findings);
    g_autofree char *place = g_strdup_printf("bad.conf:%u: ", g_strv_length(lines));

    g_assert_cmpuint(findings->len, ==, 1);
    assert_contains(errors, place);
    assert_contains(errors, row->expected);
}

static const TextCase slice_mistakes[] = {
    {"IOWieght=5", "did you mean IOWeight?"},
    {"io.weight=5", "did you mean IOWeight?"},
    {"IOBandwidthReadMax=/srv 5M", "did you mean IOReadBandwidthMax?"},
    {"MemoryLimit=1G", "did you mean MemoryMax?"},
    {"Forse=yes", "did you mean Force?"},
    {"Colour=red", "sliced.conf(5) lists the keys"},
    {"Expires=5", "unknown key"},
    {"Manage=no", "a key of [Disk] sections"},
    {"Force=perhaps", "neither yes nor no"},
    {"IOWeight=0", "the minimum is 1"},
    {"IOWeight=10001", "the maximum is 10000"},
    {"IOWeight=infinity", "not a number"},
    {"IOWeight=\"5", "quote is not closed"},
    {"IOWeight=\033[2J", "\"\\x1b[2J\" holds a control character"},
    {"CPUQuota=2", "needs a % sign"},
    {"CPUQuota=1.5%", "not a whole percentage"},
    {"MemoryLow=101%", "more than all of the RAM"},
    {"MemoryLow=10% 768M", "only a ceiling"},
    {"MemoryMax=0", "\"infinity\" means no limit"},
    {"MemoryMax=1,500M", "ambiguous"},
    {"ManagedOOMMemoryPressureLimit=101%", "the maximum is 100%"},
    {"ManagedOOMSwap=yes", "not one of auto, kill"},
    {"IOReadBandwidthMax=/srv 0", "\"infinity\" means no limit"},
    {"IOReadBandwidthMax=/srv 1", "the minimum is 2"},
    {"IOReadBandwidthMax=50M", "expected an absolute path"},
    {"IOReadBandwidthMax=sda 50M", "expected an absolute path"},
    {"IOReadBandwidthMax=/my disk 50M", "in quotes if it has blanks"},
    {"IOReadBandwidthMax=/a 50M /b 20M", "one path a line"},
    {"IOReadBandwidthMax=/mnt/disk 2 100M", "\"2 100M\" is ambiguous"},
    {"IOReadIOPSMax=/srv 4294967295", "the maximum is 4294967294"},
    {"Units=a.service ; b.service", "ambiguous"},
    {"Units=a.socket", "not a service"},
    {"Units=,", "names no service"},
};

static void test_slice_mistakes(const void *row) {
    assert_mistake("# A comment\r\n[Slice a]\r\n", row);
}

static const TextCase disk_mistakes[] = {
    {"Model=Acme", "did you mean MatchModel?"},
    {"QoS=min=50", "did you mean CostQoS?"},
    {"8:16 " MODEL, "did you mean CostModel?"},
    {"IOWeight=5", "a key of [Slice], [Unit], [Container] sections"},
    {"MatchModel=", "is empty"},
    {"MatchModel=A\nMatchModel=B", "given twice"},
    {"MatchPath=/dev/sda /dev/sdb", "is a list"},
    {"MatchPath=/dev/sda,/dev/sdb", "is a list"},
    {"MatchClass=ssd", "matches none of hdd, sata-ssd"},
    {"Scheduler=../none", "not a name"},
    {"CostQoS=min=50 ; max=90", "\"; max=90\" is ambiguous"},
    {"CostQoS=min = 50 ; max = 90", "ambiguous"},
};

static void test_disk_mistakes(const void *row) {
    assert_mistake("[Disk a]\n", row);
}

static const TextCase host_mistakes[] = {
    {"Mode=watch", "not one of protect, observe"},
    {"Mode=yes", "not one of protect, observe"},
    {"Mdoe=observe", "did you mean Mode?"},
    {"Exec=/a", "a key of [Notify] sections"},
};

static void test_host_mistakes(const void *row) {
    assert_mistake("[Host]\n", row);
}

static const TextCase notify_mistakes[] = {
    {"Mode=observe", "a key of [Host] sections"},
    {"Exec=./notify.sh", "neither an absolute path nor the name of a program"},
    {"Exec=TO=ops /a", "neither an absolute path nor the name of a program"},
    {"Exec=/a | mail ops", "\"|\" needs a shell"},
    {"Exec=/a >>/var/log/a", "needs a shell"},
    {"Exec=/a 2>/dev/null", "needs a shell"},
    {"Exec=/a ; /b", "\"; /b\" is ambiguous"},
    {"Exec=/a #ops", "put an argument in quotes"},
    {"Exec=/a 'b", "quote is not closed"},
    {"Exec=\"/a ops\"", "no quotes around a whole command"},
    {"MinDuration=soon", "not a number"},
    {"MinDuration=5 moons", "not a time span"},
    {"MinDuration=2d", "the maximum is 1d"},
    {"Victim=db", "did you mean Victims?"},
    {"Victims=,", "names no service"},
    {"Victims=a/b.service", "not a valid service name"},
    {"Victims=a.service ; b.service", "ambiguous"},
};

static void test_notify_mistakes(const void *row) {
    assert_mistake("[Notify]\n", row);
}

static const TextCase header_mistakes[] = {
    {"IOWeight=5", "before any header"},
    {"[]", "unknown section"},
    {"[workload]", "expected [Slice NAME], [Unit NAME], [Container NAME], [VM NAME], [Disk NAME], [Host] or [Notify]"},
    {"[Host web1]", "[Host] takes no name"},
    {"[Notify mail]", "[Notify] takes no name"},
    {"[Unit]", "as in [Unit nginx.service]"},
    {"[Unit a.slice]", "belongs in a [Slice] section"},
    {"[Unit container:a]", "belongs in a [Container] section"},
    {"[Unit a.timer]", "not a service"},
    {"[Unit a/b]", "not a valid service name"},
    {"[Slice a.service]", "belongs in a [Unit] section"},
    {"[Container a b]", "not a valid container name"},
    {"[Slice]", "needs a name"},
    {"[Slice ../etc]", "not a valid slice name"},
    {"[Disk a\033b]", "control character"},
};

static void test_header_mistakes(const void *row) {
    assert_mistake("", row);
}

static void test_each_mistake_is_reported_once(void) {
    g_autoptr(GPtrArray) findings =
        findings_of_bad_file("[Slcie a]\nIOWeight=5\n[Slice b]\nUnits=a \\\n b.timer\nIOWeight=x\n");
    g_autofree char *errors = findings_format_errors(findings);

    g_assert_cmpuint(findings->len, ==, 3);
    FOREACH_STRING (place, STRINGS("bad.conf:1:", "bad.conf:4:", "bad.conf:6:"))
        assert_contains(errors, place);
}

static void test_wrong_kind_of_file_gives_few_errors(void) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < 1000; i++)
        g_string_append(text, "some prose\n");

    g_autoptr(GPtrArray) findings = findings_of_bad_file(text->str);
    g_assert_cmpuint(findings->len, ==, 20);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/parser/slice-lines", slice_lines, test_slice_lines);
    add_table("/parser/disk-lines", disk_lines, test_disk_lines);
    add_table("/parser/notify-lines", notify_lines, test_notify_lines);
    add_table("/parser/files", files, test_files);
    add_table("/parser/slice-mistakes", slice_mistakes, test_slice_mistakes);
    add_table("/parser/disk-mistakes", disk_mistakes, test_disk_mistakes);
    add_table("/parser/host-mistakes", host_mistakes, test_host_mistakes);
    add_table("/parser/notify-mistakes", notify_mistakes, test_notify_mistakes);
    add_table("/parser/header-mistakes", header_mistakes, test_header_mistakes);
    g_test_add_func("/parser/each-mistake-is-reported-once", test_each_mistake_is_reported_once);
    g_test_add_func("/parser/wrong-kind-of-file-gives-few-errors", test_wrong_kind_of_file_gives_few_errors);
    return g_test_run();
}
