#include "cli/frozen.h"

#include <stdio.h>

#include "base/dict.h"
#include "base/quantity.h"
#include "cli/client.h"
#include "cli/table.h"

GPtrArray *frozen_fetch(sd_bus *bus) {
    g_autoptr(GVariant) list = NULL;
    return dict_list_from(client_call(bus, "ListFrozen", NULL, &list) >= 0 ? list : NULL);
}

void frozen_show(const GPtrArray *frozen) {
    if (frozen->len > 0)
        paragraph();
    FOREACH (GVariant, entry, frozen) {
        g_autofree char *span =
            format_timespan((dict_number(entry, "remaining-usec") + USEC_PER_SEC - 1) / USEC_PER_SEC * USEC_PER_SEC);
        printf(_("%s is frozen, for at most %s more.\n"), dict_string(entry, "unit"), span);
    }
}
