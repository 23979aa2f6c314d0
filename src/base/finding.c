#include "base/finding.h"

#include "base/text.h"

const char *severity_name(Severity severity) {
    static const char *const names[] = {
        [SEVERITY_ERROR] = N_("error"), [SEVERITY_WARNING] = N_("warning"), [SEVERITY_NOTE] = N_("note")};
    return names[severity];
}

static void finding_free(void *pointer) {
    Finding *finding = pointer;
    g_free(finding->subject);
    g_free(finding->item);
    g_free(finding->message);
    g_free(finding);
}

GPtrArray *findings_new(void) {
    return g_ptr_array_new_with_free_func(finding_free);
}

Finding *findings_add(GPtrArray *findings, Reason reason, const char *subject, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(_(format), arguments);
    va_end(arguments);

    g_assert(reason_table[reason].severity != SEVERITY_NONE);
    Finding *finding = g_new(Finding, 1);
    *finding = (Finding){reason, g_strdup(subject), .severity = reason_table[reason].severity,
                         .message = text_printable(message)};
    g_ptr_array_add(findings, finding);
    return finding;
}

Finding *finding_about(Finding *finding, uint64_t key_mask, const char *item) {
    finding->keys = key_mask;
    replace_string(&finding->item, g_strdup(item));
    return finding;
}

Finding *findings_add_copy(GPtrArray *findings, const Finding *finding) {
    Finding *copy = g_memdup2(finding, sizeof *finding);

    copy->subject = g_strdup(finding->subject);
    copy->item = g_strdup(finding->item);
    copy->message = g_strdup(finding->message);
    g_ptr_array_add(findings, copy);
    return copy;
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

unsigned finding_hash(const void *data) {
    const Finding *finding = data;

    return finding->reason + (finding->subject ? g_str_hash(finding->subject) : 0) +
           (finding->item ? g_str_hash(finding->item) : 0);
}

gboolean finding_is_same(const void *a, const void *b) {
    const Finding *x = a, *y = b;

    return x->reason == y->reason && x->keys == y->keys && streq(x->subject, y->subject) && streq(x->item, y->item);
}

bool findings_cover(const GPtrArray *findings, const Finding *finding) {
    FOREACH (const Finding, other, findings)
        if (finding_is_same(other, finding) && other->severity <= finding->severity && other->excess >= finding->excess)
            return true;
    return false;
}

bool findings_read_alike(const GPtrArray *a, const GPtrArray *b) {
    FOREACH (const Finding, finding, a) {
        const Finding *other = array_at(b, finding_index);
        if (!other || !finding_is_same(other, finding) || other->severity != finding->severity ||
            !streq(other->message, finding->message))
            return false;
    }
    return a->len == b->len;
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
            dict_put_string(&entry, "reason", reason_token(finding->reason));
            dict_put_string(&entry, "subject", finding->subject);
            dict_put_string(&entry, "message", finding->message);
            g_ptr_array_add(list, dict_end(&entry));
        }
    dict_put_list(dict, key, list);
}
