#include "cli/show.h"

#include <stdio.h>

#include "base/finding.h"
#include "base/log.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/wrap.h"
#include "config/value.h"

char *with_round_sizes(const char *key_name, const char *text) {
    KeyId key;
    if (key_find(SECTION_TARGET, key_name, &key, NULL) < 0 ||
        (keys[key].kind != VALUE_MEMORY && keys[key].kind != VALUE_BANDWIDTH))
        return g_strdup(text);

    GString *out = g_string_new(NULL);
    for (const char *at = text; *at;) {
        size_t digits = at == text || strchr(" =", at[-1]) ? strspn(at, G_CSET_DIGITS) : 0;
        if (digits == 0 || (at[digits] != '\0' && at[digits] != ',')) {
            g_string_append_c(out, *at++);
            continue;
        }
        g_autofree char *size = value_describe_number(key, g_ascii_strtoull(at, NULL, 10));
        g_string_append(out, size);
        at += digits;
    }
    return g_string_free(out, false);
}

static char *describe_source(GVariant *entry) {
    uint64_t expires = dict_number(entry, "expires-boottime-usec"), now = now_boottime();

    if (!isempty(dict_string(entry, "file")))
        return g_strdup_printf("%s:%" PRIu64, dict_string(entry, "file"), dict_number(entry, "line"));
    if (expires == 0)
        return g_strdup(dict_string(entry, "source"));

    g_autofree char *span = format_rough_timespan(expires - MIN(now, expires));
    return g_strdup_printf(_("%s, %s left"), dict_string(entry, "source"), span);
}

void describe_chain(GString *text, const char *slice, GVariant *setting) {
    g_autoptr(GPtrArray) disks = dict_strings(setting, "disks");

    if (!isempty(dict_string(setting, "chain")))
        g_string_append_printf(
            text, _("%s: %s: %s is on %s%s%s\n"), slice, dict_string(setting, "key"), dict_string(setting, "path"),
            dict_string(setting, "chain"), disks->len > 1 ? _("; the value holds for each disk") : "",
            dict_boolean(setting, "stacked") ? _("; attribution through the stack is unverified") : "");
}

void show_text(const GString *text) {
    if (text->len == 0)
        return;
    paragraph();

    g_auto(GStrv) lines = text_split(text->str, "\n");
    FOREACH_STRING (line, lines)
        print_prose(HANG, "%s", line);
}

Listing listing_new(const char *subject_heading) {
    return (Listing){
        table_new(STRINGS(subject_heading, N_("KEY"), N_("WANTED"), N_("ACTUAL"), N_("STATE"), N_("SOURCE"))),
        table_new(STRINGS(N_("SERVICE"), N_("SLICE"), N_("STATE"), N_("SOURCE"), N_("REMARK"))), g_string_new(NULL)};
}

void listing_add_settings(Listing *listing, const char *subject, const GPtrArray *settings) {
    FOREACH (GVariant, setting, settings) {
        const char *key = dict_string(setting, "key"), *message = dict_string(setting, "message");
        g_autofree char *wanted = with_round_sizes(key, dict_string(setting, "wanted"));
        g_autofree char *actual = with_round_sizes(key, dict_string(setting, "actual"));
        g_autofree char *source = describe_source(setting);

        /* Cost lines are too long to show twice. */
        table_add(listing->settings,
                  STRINGS(subject, key, wanted, strlen(actual) > 40 && streq(actual, wanted) ? _("the same") : actual,
                          dict_string(setting, "state"), source));
        describe_chain(listing->remarks, subject, setting);
        if (*message && !streq(dict_string(setting, "reason"), "dry-run"))
            g_string_append_printf(listing->remarks, "%s: %s: %s\n", subject, key, message);
    }
}

void listing_add_members(Listing *listing, const char *slice, const GPtrArray *members) {
    FOREACH (GVariant, member, members) {
        g_autofree char *source = describe_source(member);
        table_add(listing->members, STRINGS(dict_string(member, "unit"), slice, dict_string(member, "state"), source,
                                            dict_string(member, "message")));
    }
}

void listing_print(const Listing *listing) {
    table_print(listing->settings);
    show_text(listing->remarks);
    table_print(listing->members);
}

void listing_clear(Listing *listing) {
    scols_unref_table(listing->settings);
    scols_unref_table(listing->members);
    g_string_free(listing->remarks, true);
}

static const char *describe_weights(GVariant *disk) {
    const char *control = dict_string(disk, "WeightControl");
    if (streq(control, "none"))
        return streq(dict_string(disk, "Reason"), "stacked") ? _("beneath") : _("NOT enforced");
    return streq(control, "bfq") ? _("by BFQ") : _("by IOCost");
}

void show_disks(const GPtrArray *disks, bool all) {
    g_autoptr(Table) table = table_new(STRINGS(N_("DISK"), N_RIGHT("SIZE"), N_("MODEL"), N_("CLASS"), N_("WEIGHTS"),
                                               N_("COSTS FROM"), N_("STATE"), N_("REMARK")));

    FOREACH (GVariant, disk, disks) {
        g_autofree char *size = format_size(dict_number(disk, "Size"), SIZE_BINARY);
        if (all || dict_number(disk, "Size") > 0)
            table_add(table,
                      STRINGS(dict_string(disk, "Name"), size, dict_string(disk, "Model"), dict_string(disk, "Class"),
                              describe_weights(disk), dict_string(disk, "ModelSource"), dict_string(disk, "State"),
                              dict_string(disk, "Message")));
    }
    table_print(table);
}

void show_activity(const GPtrArray *disks) {
    bool any = false;

    FOREACH (GVariant, disk, disks) {
        if (isempty(dict_string(disk, "ActivityMessage")))
            continue;
        if (!any)
            paragraph();
        any = true;
        print_prose(HANG, "%s: %s.", dict_string(disk, "Name"), dict_string(disk, "ActivityMessage"));
    }
}

static void print_changes(const GPtrArray *changes, const char *before, const char *after) {
    g_autoptr(Table) table = table_new(STRINGS(N_("SUBJECT"), N_("KEY"), before, after));

    FOREACH (GVariant, change, changes) {
        const char *key = dict_string(change, "key");
        g_autofree char *from = with_round_sizes(key, dict_string(change, "from"));
        g_autofree char *to = with_round_sizes(key, dict_string(change, "to"));
        if (*dict_string(change, "from-source"))
            replace_string(&from, g_strdup_printf("%s (%s)", from, dict_string(change, "from-source")));
        if (*to && *dict_string(change, "to-source"))
            replace_string(&to, g_strdup_printf("%s (%s)", to, dict_string(change, "to-source")));
        table_add(table, STRINGS(dict_string(change, "subject"), key, from, *to ? to : _("unmanaged")));
    }
    table_print(table);
}

void show_past_changes(const GPtrArray *changes) {
    print_changes(changes, N_("BEFORE"), N_("NOW"));
}

void show_changes(const GPtrArray *changes) {
    print_changes(changes, N_("NOW"), N_("WOULD BE"));
    if (changes->len == 0) {
        paragraph();
        puts(_("Nothing would change."));
    }
}

void show_whether_changed(bool changed) {
    paragraph();
    puts(changed ? _("Changed.") : _("Nothing has changed."));
}

void show_findings(const GPtrArray *dicts) {
    if (dicts->len > 0)
        paragraph();
    FOREACH (GVariant, finding, dicts) {
        g_autofree char *severity = coloured_severity(dict_string(finding, "severity"));
        print_prose(HANG, "%s: %s", severity, dict_string(finding, "message"));
    }
}

bool user_agrees(void) {
    char answer[16] = "";
    bool agreed = false;

    /* TRANSLATORS: The answers stay y and n. */
    fputs(_("Go on? [y/N] "), stderr);
    if (fgets(answer, sizeof answer, stdin) && parse_boolean(g_strstrip(answer), &agreed, NULL) >= 0 && agreed)
        return true;
    log_error("Nothing was done.");
    return false;
}

void complain_of(const GPtrArray *findings) {
    FOREACH (const Finding, finding, findings) {
        if (finding->severity == SEVERITY_ERROR)
            log_error("%s", finding->message);
        else
            log_warning("%s: %s", _(severity_name(finding->severity)), finding->message);
    }
}
