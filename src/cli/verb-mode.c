/* A running daemon stores the mode by itself. Otherwise this does, so that a trial can begin with the first start. */

#include "base/finding.h"
#include "base/log.h"
#include "cli/client.h"
#include "cli/json.h"
#include "cli/load-policy.h"
#include "cli/show.h"
#include "cli/verbs.h"
#include "cli/wrap.h"
#include "config/edit.h"
#include "config/value.h"
#include "host/detect.h"
#include "host/undo.h"
#include "policy/load.h"
#include "unit/placement.h"

typedef struct Switch {
    bool is_running, is_released;
    Mode before, after;
} Switch;

static int find_mode(sd_bus *bus, Switch *change) {
    g_auto(Snapshot) snapshot = {0};
    g_auto(Host) host = {0};

    change->is_running = bus && bus_name_has_owner(bus, SLICED_BUS_NAME);
    if (change->is_running && client_manager(bus, &snapshot.manager) < 0)
        return -EIO;
    change->is_released = change->is_running && streq(dict_string(snapshot.manager, "State"), "released");
    host_probe_memory(&host);

    g_autoptr(Policy) policy = change->is_running ? NULL : policy_load_quietly(&host);
    change->before = policy_observes(policy) || snapshot_observes(&snapshot) ? MODE_OBSERVE : MODE_PROTECT;
    return 0;
}

/* The last good copy is what counts until the next start, and after it if the files are broken by then. */
static int store_without_daemon(Mode mode) {
    g_autoptr(GPtrArray) findings = findings_new();
    g_autoptr(Config) stored = load_config((char *[]){NULL}, findings);

    if (!stored) {
        complain_of(findings);
        return -EINVAL;
    }

    g_autoptr(Config) config = config_with_mode(stored, mode);
    g_autofree char *text = config_print_persistent(config), *copy = config_print_last_good(config, LAYER_PERSISTENT);
    int r = file_update(PERSISTENT_FILE, text);
    if (r < 0) {
        log_error("Cannot write %s: %s", PERSISTENT_FILE, g_strerror(-r));
        return r;
    }
    file_update(config_last_good_file(LAYER_PERSISTENT), copy);
    assignments_forget();
    return 0;
}

static int switch_mode(sd_bus *bus, Switch *change) {
    auto_close int lock = change->is_running ? -EBUSY : records_lock(0);

    if (lock >= 0)
        return store_without_daemon(change->after);
    if (lock != -EBUSY) {
        log_error("sliced is not running, and setting the mode without it needs root: %s", g_strerror(-lock));
        return lock;
    }
    if (!change->is_running) {
        log_error("sliced is just starting or stopping. Try again in a moment.");
        return -EBUSY;
    }
    return client_call(bus, "SetMode", g_variant_new("(s)", keys[KEY_MODE].choices[change->after]), NULL);
}

static void show_switch(const Switch *change) {
    bool observes = change->after == MODE_OBSERVE;

    paragraph();
    if (change->is_released)
        print_prose(0, "%s", _("sliced is released. It begins to observe when you run \"slicectl reload\"."));
    else if (change->is_running)
        print_prose(0, "%s",
                    observes ? _("sliced now only observes, and records what it would have done. Services that it has "
                                 "moved go back at their next start.")
                             : _("sliced now protects this host."));
    else
        print_prose(0, "%s",
                    observes ? _("sliced will only observe, and record what it would have done. Start it with "
                                 "\"systemctl enable --now sliced\".")
                             : _("sliced will protect this host. Start it with \"systemctl enable --now sliced\"."));
    if (!change->is_running && observes && records_exist())
        print_prose(0, "%s", _("What it has set stays in force until then."));
    show_whether_changed(change->after != change->before);
}

int verb_mode(const Invocation *invocation) {
    const char *wanted = invocation->arguments[0];
    g_autoptr(sd_bus) bus = NULL;
    g_autofree char *error = NULL;
    Switch change = {0};

    if (wanted && value_parse_mode(wanted, &change.after, &error) < 0) {
        log_error("%s", error);
        return EXIT_USAGE;
    }
    if (invocation->dry_run)
        return plan_with_mode(invocation, wanted ? &change.after : NULL);
    /* An image that is being built has no bus. */
    sd_bus_open_system(&bus);
    if (find_mode(bus, &change) < 0 || (wanted && switch_mode(bus, &change) < 0))
        return EXIT_FAILURE;

    const char *name = keys[KEY_MODE].choices[wanted ? change.after : change.before];
    g_autoptr(GVariant) result = g_variant_ref_sink(
        g_variant_new_parsed("{'Mode': <%s>, 'changed': <%b>}", name, wanted && change.after != change.before));
    if (invocation->json)
        json_print(result);
    else if (wanted)
        show_switch(&change);
    else
        puts(name);
    return EXIT_SUCCESS;
}
