#include "cli/frozen.h"

#include "base/dict.h"
#include "base/quantity.h"
#include "cli/client.h"
#include "cli/table.h"
#include "cli/wrap.h"

GPtrArray *frozen_fetch(sd_bus *bus) {
    g_autoptr(GVariant) list = NULL;
    return dict_list_from(client_call(bus, "ListFrozen", NULL, &list) >= 0 ? list : NULL);
}

char *frozen_describe(GVariant *entry) {
    g_autofree char *span =
        format_timespan((dict_number(entry, "remaining-usec") + USEC_PER_SEC - 1) / USEC_PER_SEC * USEC_PER_SEC);

    return g_strdup_printf(_("%s is frozen, for at most %s more."), dict_string(entry, "unit"), span);
}

void frozen_show(const GPtrArray *frozen) {
    if (frozen->len > 0)
        paragraph();
    FOREACH (GVariant, entry, frozen) {
        g_autofree char *text = frozen_describe(entry);
        print_prose(HANG, "%s", text);
    }
}
