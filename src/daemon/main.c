#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>

#include "base/log.h"
#include "daemon/after-stop.h"
#include "daemon/manager.h"
#include "daemon/restore.h"
#include "host/detect.h"
#include "host/undo.h"

/* "slicectl release" may be at work. */
#define LOCK_PATIENCE (30 * USEC_PER_SEC)

static int on_hangup(sd_event_source *source, const struct signalfd_siginfo *info, void *manager) {
    manager_reload(manager);
    return 0;
}

/* A stop leaves the protection in force. restore.h and after-stop.h have the exceptions. */
static int set_up_loop(sd_event *event, Manager *manager) {
    /* The kernel then reaps the workers, and their exits wake nobody. */
    signal(SIGCHLD, SIG_IGN);

    int r = sd_event_set_signal_exit(event, true);
    if (r >= 0)
        r = sd_event_add_signal(event, NULL, SIGHUP | SD_EVENT_SIGNAL_PROCMASK, on_hangup, manager);
    return r < 0 ? r : sd_event_set_watchdog(event, true);
}

static int run(void) {
    auto_close int lock = records_lock(LOCK_PATIENCE);
    if (lock < 0) {
        log_error("Cannot lock %s: %s", RUNTIME_DIR, lock == -EBUSY ? "another sliced is running" : g_strerror(-lock));
        return EXIT_FAILURE;
    }

    g_autoptr(sd_event) event = NULL;
    g_autoptr(sd_bus) bus = NULL;
    int r = sd_event_new(&event);
    if (r >= 0)
        r = sd_bus_open_system(&bus);
    if (r >= 0)
        r = sd_bus_attach_event(bus, event, SD_EVENT_PRIORITY_NORMAL);
    if (r < 0) {
        log_error("Cannot connect to the system bus: %s", g_strerror(-r));
        return EXIT_FAILURE;
    }
    /* Exits with a failure, so that systemd restarts us with the bus. */
    sd_bus_set_exit_on_disconnect(bus, true);

    g_autoptr(Manager) manager = manager_new(event, bus);
    r = set_up_loop(event, manager);
    if (r < 0)
        log_error("Cannot set up the event loop: %s", g_strerror(-r));
    if (r < 0 || manager_start(manager) < 0)
        return EXIT_FAILURE;

    r = sd_event_loop(event);
    sd_notify(false, "STOPPING=1");
    return r == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    log_open();

    if (argc == 2 && streq(argv[1], "--version")) {
        puts("sliced " PROJECT_VERSION);
        return EXIT_SUCCESS;
    }
    if (argc == 2 && streq(argv[1], "--lift-ceilings"))
        return lift_ceilings();
    if (argc == 2 && streq(argv[1], "--after-stop"))
        return after_stop();
    if (argc == 2 && streq(argv[1], "--expire"))
        return expire_settings();
    if (argc > 1) {
        bool asked = argc == 2 && string_in(argv[1], STRINGS("-h", "--help"));
        fputs("Usage: sliced [--help | --version | --lift-ceilings | --after-stop | --expire]\n"
              "The resource-control daemon. Start it with \"systemctl enable --now sliced\"; see sliced(8).\n",
              asked ? stdout : stderr);
        return asked ? EXIT_SUCCESS : 2;
    }

    if (disabled_on_kernel_command_line()) {
        log_info("Turned off by sliced.enable= on the kernel command line.");
        sd_notify(false, "READY=1");
        return EXIT_SUCCESS;
    }
    return run();
}
