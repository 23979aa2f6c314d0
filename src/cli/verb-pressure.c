#include <stdio.h>

#include "base/bus-util.h"
#include "cli/client.h"
#include "cli/json.h"
#include "cli/table.h"
#include "cli/verbs.h"
#include "config/target.h"
#include "host/pressure.h"

/* Of the slices that nobody asked for by name, those that have no figures are left out. */
static int add_reading(sd_bus *bus, const char *slice, bool required, GPtrArray *readings) {
    g_auto(Dict) reading = DICT_INIT;
    g_autofree char *name = NULL;

    target_parse(slice, &name, NULL);
    dict_put_string(&reading, "slice", name);
    FOREACH_STRING (resource, pressure_resources) {
        g_auto(sd_bus_error) error = SD_BUS_ERROR_NULL;
        g_autoptr(GVariant) figures = NULL;

        int r = client_try(bus, "GetPressure", g_variant_new("(ss)", slice, resource), &figures, &error);
        if (r < 0 && !required &&
            sd_bus_error_has_names(&error, SLICED_ERROR("NoSuchSlice"), SLICED_ERROR("PressureUnavailable")))
            return 0;
        if (r < 0) {
            client_complain(&error, r);
            return r;
        }
        dict_put(&reading, resource, figures);
    }
    g_ptr_array_add(readings, dict_end(&reading));
    return 0;
}

static int read_all(sd_bus *bus, GPtrArray *readings) {
    g_autoptr(GVariant) slices = NULL;
    int r = add_reading(bus, "", true, readings);
    if (r >= 0)
        r = client_call(bus, "ListSlices", NULL, &slices);

    for (size_t i = 0; r >= 0 && i < g_variant_n_children(slices); i++) {
        g_autofree char *name = NULL;
        g_variant_get_child(slices, i, "(so)", &name, NULL);
        r = add_reading(bus, name, false, readings);
    }
    return r;
}

static void show_readings(const GPtrArray *readings) {
    g_autoptr(Table) table =
        table_new(STRINGS(N_("TARGET"), N_RIGHT("CPU SOME"), N_RIGHT("FULL"), N_RIGHT("MEMORY SOME"), N_RIGHT("FULL"),
                          N_RIGHT("IO SOME"), N_RIGHT("FULL")));

    FOREACH (GVariant, reading, readings) {
        g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
        const char *slice = dict_string(reading, "slice");

        g_ptr_array_add(cells, g_strdup(*slice ? slice : _("(host)")));
        FOREACH_STRING (resource, pressure_resources) {
            g_autoptr(GVariant) figures = g_variant_lookup_value(reading, resource, NULL);
            FOREACH_STRING (figure, STRINGS("some-avg10", "full-avg10")) {
                double percent;
                g_ptr_array_add(cells, g_variant_lookup(figures, figure, "d", &percent)
                                           ? g_strdup_printf("%.2f", percent)
                                           : g_strdup(""));
            }
        }
        table_add(table, (const char *const *)cells->pdata);
    }
    table_print(table);
    paragraph();
    puts(_("Percent of the last 10 s in which some tasks, or all, were stalled."));
}

int verb_pressure(const Invocation *invocation) {
    g_autoptr(sd_bus) bus = NULL;
    g_autoptr(GPtrArray) readings = dict_list_new();

    if (!arguments_are_text(invocation->arguments))
        return EXIT_USAGE;
    if (client_connect(&bus) < 0 || (invocation->count == 0 && read_all(bus, readings) < 0))
        return EXIT_FAILURE;
    FOREACH_STRING (slice, invocation->arguments)
        if (add_reading(bus, slice, true, readings) < 0)
            return EXIT_FAILURE;

    if (invocation->json)
        json_print_list("Pressure", readings);
    else
        show_readings(readings);
    return EXIT_SUCCESS;
}
