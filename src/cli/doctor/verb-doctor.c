#include <stdio.h>

#include "base/finding.h"
#include "cli/doctor/context.h"
#include "cli/json.h"
#include "cli/table.h"
#include "cli/verbs.h"
#include "cli/wrap.h"

#define WATCH_TIME USEC_PER_SEC

static void watch(Context *context) {
    watch_causes(context);
    watch_vrates(context);
    watch_idle_states(context);
    watch_system_time(context);
}

static void examine(Context *context) {
    bool observes = policy_observes(context->inventory.policy);

    check_host(context);
    /* What would weaken a protection is worth knowing during a trial, but is no fault yet. */
    FOREACH (const Gap, gap, context->gaps)
        diagnose(context, &(Diagnosis){observes ? SEVERITY_NOTE : gap->severity, reason_token(gap->reason),
                                       gap->subject, gap->message, gap->evidence, gap->fix});
    check_policy(context);
    check_disks(context);
    check_mounts(context);
    check_memory(context);
    if (!observes)
        check_placement(context);
    check_weights(context);
    check_kills(context);
    check_power(context);

    /* Last, so that our own work is not in the figures. */
    watch(context);
    g_usleep(WATCH_TIME);
    watch(context);
}

static void show_diagnosis(GVariant *diagnosis) {
    const Fields fields = {stdout, .indent = 2, .width = 10};
    g_autofree char *severity = coloured_severity(dict_string(diagnosis, "severity"));

    paragraph();
    print_prose(HANG, "%s: %s [%s]", severity, dict_string(diagnosis, "message"), dict_string(diagnosis, "reason"));
    /* TRANSLATORS: This label and "Fix:" have 9 columns. */
    print_field(fields, N_("Evidence:"), "%s", dict_string(diagnosis, "evidence"));
    print_field(fields, N_("Fix:"), "%s", dict_string(diagnosis, "fix"));
}

int verb_doctor(const Invocation *invocation) {
    g_auto(Context) context;
    g_autoptr(GPtrArray) ordered = g_ptr_array_new();
    unsigned counts[SEVERITY_NOTE + 1] = {0};

    context_begin(&context);
    examine(&context);
    FOREACH (GVariant, cause, context.causes)
        g_ptr_array_add(ordered, cause);
    counts[SEVERITY_WARNING] = context.causes->len;
    for (Severity severity = SEVERITY_ERROR; severity <= SEVERITY_NOTE; severity++)
        FOREACH (GVariant, diagnosis, context.diagnoses)
            if (streq(dict_string(diagnosis, "severity"), severity_name(severity))) {
                g_ptr_array_add(ordered, diagnosis);
                counts[severity]++;
            }

    if (invocation->json)
        json_print_list("Findings", ordered);
    else {
        FOREACH (GVariant, diagnosis, ordered)
            show_diagnosis(diagnosis);
        paragraph();
        printf(_("Errors: %u, warnings: %u, notes: %u.\n"), counts[SEVERITY_ERROR], counts[SEVERITY_WARNING],
               counts[SEVERITY_NOTE]);
    }
    return counts[SEVERITY_ERROR] + counts[SEVERITY_WARNING] > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
