#include "base/json-text.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/json.h"
#include "cli/report.h"
#include "cli/wrap.h"
#include "config/value.h"
#include "host/detect.h"
#include "policy/load.h"

#define MAIL_WIDTH 76

static int show_settings(const Invocation *invocation) {
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    g_auto(Host) host = {0};

    host_probe_memory(&host);
    g_autoptr(Policy) policy = policy_load_quietly(&host);
    FOREACH (const Setting, setting, policy->general)
        if (key_section(setting->key) == SECTION_NOTIFY)
            g_ptr_array_add(lines, setting_describe(setting));

    Dict root = DICT_INIT;
    dict_put_strings(&root, "Settings", lines);
    g_autoptr(GVariant) value = dict_end(&root);
    if (invocation->json) {
        json_print(value);
        return EXIT_SUCCESS;
    }

    g_autoptr(GPtrArray) printable = dict_strings(value, "Settings");
    FOREACH (const char, line, printable)
        print_prose(HANG, "%s", line);
    if (!settings_find(policy->general, KEY_EXEC))
        print_prose(0, "%s", _("No command is set. Add Exec= to a [Notify] section, and run \"slicectl reload\"."));
    return EXIT_SUCCESS;
}

/* The report may be NULL. */
static int send_notice(sd_bus *bus, GVariant *report) {
    const char *event = report ? "report" : "test";
    g_autofree char *host = text_printable(g_get_host_name());
    g_autofree char *message =
        report ? report_headline(report) : g_strdup_printf(_("%s: This is a test of sliced's notices."), host);
    g_autofree char *details = report ? report_format(report, MAIL_WIDTH, false) : g_strdup("");
    Dict root = DICT_INIT;

    dict_put_string(&root, "Event", event);
    dict_put_string(&root, "Host", host);
    dict_put_string(&root, "Message", message);
    if (report)
        dict_put(&root, "Report", report);

    g_autoptr(GVariant) value = dict_end(&root);
    g_autofree char *json = json_format(value, TWO_DECIMALS, JSON_ONE_LINE);
    return client_call(bus, "Notify", g_variant_new("(ssss)", event, message, details, json), NULL);
}

int verb_notify(const Invocation *invocation) {
    g_autoptr(sd_bus) bus = NULL;
    g_autoptr(GVariant) report = NULL;
    Period period;

    if (!invocation->test && !invocation->report)
        return show_settings(invocation);
    if (invocation->test && invocation->report) {
        log_error("Give only one of --test and --report.");
        return EXIT_USAGE;
    }
    period_parse(invocation, USEC_PER_DAY, &period);
    if (client_connect(&bus) < 0 || (invocation->report && !(report = report_make(&bus, period, true))) ||
        send_notice(bus, report) < 0)
        return EXIT_FAILURE;

    g_autoptr(GVariant) result = g_variant_ref_sink(g_variant_new_parsed("{'Sent': <true>}"));
    if (invocation->json)
        json_print(result);
    else
        puts(_("Each command has succeeded."));
    return EXIT_SUCCESS;
}
