#include "base/log.h"
#include "cli/client.h"
#include "cli/json.h"
#include "cli/show.h"
#include "cli/verbs.h"
#include "config/target.h"

static GPtrArray *choose(const Invocation *invocation, GPtrArray *slices) {
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();

    FOREACH_STRING (argument, invocation->arguments) {
        g_autofree char *name = NULL, *error = NULL;
        if (target_parse(argument, &name, &error) < 0) {
            log_error("%s", error);
            return NULL;
        }
        if (!reports_find(slices, name)) {
            log_error("The policy does not name %s.", name);
            return NULL;
        }
        g_ptr_array_add(chosen, reports_find(slices, name));
    }
    return g_ptr_array_ref(invocation->count > 0 ? chosen : slices);
}

int verb_slices(const Invocation *invocation) {
    g_autoptr(sd_bus) bus = NULL;
    g_auto(Snapshot) snapshot = {0};
    if (client_connect(&bus) < 0 || client_snapshot(bus, &snapshot) < 0)
        return EXIT_FAILURE;

    g_autoptr(GPtrArray) slices = choose(invocation, snapshot.slices);
    if (!slices)
        return EXIT_FAILURE;
    if (invocation->json) {
        json_print_list("Slices", slices);
        return EXIT_SUCCESS;
    }

    g_auto(Listing) listing = listing_new(N_("TARGET"));
    FOREACH (GVariant, slice, slices) {
        g_autoptr(GPtrArray) settings = dict_list(slice, "Settings"), members = dict_list(slice, "Members");
        listing_add_settings(&listing, dict_string(slice, "Name"), settings);
        listing_add_members(&listing, dict_string(slice, "Name"), members);
    }
    listing_print(&listing);
    return EXIT_SUCCESS;
}
