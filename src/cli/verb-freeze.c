#include <stdio.h>

#include "base/dict.h"
#include "base/log.h"
#include "base/quantity.h"
#include "cli/absence.h"
#include "cli/client.h"
#include "cli/frozen.h"
#include "cli/json.h"
#include "cli/namesake.h"
#include "cli/show.h"
#include "cli/verbs.h"

static void show_outcome(const Invocation *invocation, sd_bus *bus, bool changed) {
    g_autoptr(GPtrArray) frozen = frozen_fetch(bus);
    Dict root = DICT_INIT;

    dict_put_boolean(&root, "changed", changed);
    dict_put_list(&root, "Frozen", frozen);
    g_autoptr(GVariant) value = dict_end(&root);
    if (invocation->json)
        json_print(value);
    else {
        frozen_show(frozen);
        show_whether_changed(changed);
    }
}

static bool prepare(const Invocation *invocation, sd_bus **bus) {
    const char *target = invocation->arguments[0];

    return !complain_of_namesake(target) && !complain_of_absence(target, false) && client_connect(bus) >= 0;
}

int verb_freeze(const Invocation *invocation) {
    g_autoptr(sd_bus) bus = NULL;
    g_autofree char *error = NULL;
    uint64_t usec = 0;

    if (!invocation->duration || parse_timespan(invocation->duration, USEC_PER_SEC, &usec, &error) < 0 || usec == 0) {
        log_error("--for: %s", error ? error : _("a freeze needs an end, such as --for=10min"));
        return EXIT_USAGE;
    }
    if (!arguments_are_text(invocation->arguments))
        return EXIT_USAGE;
    if (!prepare(invocation, &bus) ||
        client_call(bus, "Freeze", g_variant_new("(st)", invocation->arguments[0], usec), NULL) < 0)
        return EXIT_FAILURE;
    show_outcome(invocation, bus, true);
    return EXIT_SUCCESS;
}

int verb_thaw(const Invocation *invocation) {
    g_autoptr(sd_bus) bus = NULL;
    g_autoptr(GVariant) changed = NULL;

    if (!arguments_are_text(invocation->arguments))
        return EXIT_USAGE;
    if (!prepare(invocation, &bus) ||
        client_call(bus, "Thaw", g_variant_new("(s)", invocation->arguments[0]), &changed) < 0)
        return EXIT_FAILURE;
    show_outcome(invocation, bus, g_variant_get_boolean(changed));
    return EXIT_SUCCESS;
}
