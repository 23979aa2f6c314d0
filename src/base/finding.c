#include "base/finding.h"

#include "base/text.h"

const char *severity_name(Severity severity) {
    static const char *const names[] = {N_("error"), N_("warning"), N_("note")};
    return names[severity];
}

static void finding_free(void *pointer) {
    Finding *finding = pointer;
    g_free(finding->subject);
    g_free(finding->message);
    g_free(finding);
}

GPtrArray *findings_new(void) {
    return g_ptr_array_new_with_free_func(finding_free);
}

void findings_add(GPtrArray *findings, Severity severity, const char *reason, const char *subject, const char *format,
                  ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(_(format), arguments);
    va_end(arguments);

    Finding *finding = g_new(Finding, 1);
    *finding = (Finding){severity, reason, g_strdup(subject), text_printable(message)};
    g_ptr_array_add(findings, finding);
}

void findings_add_copy(GPtrArray *findings, const Finding *finding) {
    findings_add(findings, finding->severity, finding->reason, finding->subject, "%s", finding->message);
}

void findings_extend(GPtrArray *findings, const GPtrArray *more) {
    FOREACH (const Finding, finding, more)
        findings_add_copy(findings, finding);
}

const Finding *findings_first_error(const GPtrArray *findings) {
    FOREACH (const Finding, finding, findings)
        if (finding->severity == SEVERITY_ERROR)
            return finding;
    return NULL;
}

bool findings_contain(const GPtrArray *findings, const Finding *finding) {
    FOREACH (const Finding, other, findings)
        if (streq(other->message, finding->message))
            return true;
    return false;
}

char *findings_format_errors(const GPtrArray *findings) {
    g_autoptr(GPtrArray) messages = g_ptr_array_new();
    FOREACH (const Finding, finding, findings)
        if (finding->severity == SEVERITY_ERROR)
            g_ptr_array_add(messages, finding->message);
    return text_join(messages, "\n");
}

void dict_put_findings(Dict *dict, const char *key, const GPtrArray *findings) {
    g_autoptr(GPtrArray) list = dict_list_new();

    for (Severity severity = SEVERITY_ERROR; severity <= SEVERITY_NOTE; severity++)
        FOREACH (const Finding, finding, findings) {
            if (finding->severity != severity)
                continue;
            Dict entry = DICT_INIT;
            dict_put_string(&entry, "severity", severity_name(severity));
            dict_put_string(&entry, "reason", finding->reason);
            dict_put_string(&entry, "subject", finding->subject);
            dict_put_string(&entry, "message", finding->message);
            g_ptr_array_add(list, dict_end(&entry));
        }
    dict_put_list(dict, key, list);
}
