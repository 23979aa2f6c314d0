/* Power saving slows each round trip to a disk, which no cgroup setting cures. */

#include "base/bus-util.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/doctor/context.h"

#define CPUS "/sys/devices/system/cpu"
/* As long as a whole write takes on a fast disk. */
#define SLOW_EXIT_USEC 100

static GPtrArray *list_matching(const char *directory, const char *pattern) {
    g_autoptr(GPtrArray) names = directory_list(directory);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

    FOREACH (const char, name, names)
        if (text_matches_any(name, STRINGS(pattern)))
            g_ptr_array_add(paths, g_build_filename(directory, name, NULL));
    return paths;
}

static void check_governors(Context *context) {
    g_autoptr(GPtrArray) cpus = list_matching(CPUS, "cpu[0-9]*");
    unsigned saving = 0;
    const char *example = NULL;

    FOREACH (const char, cpu, cpus) {
        g_autofree char *governor = attribute_read(cpu, "cpufreq/scaling_governor");
        g_autofree char *preference = attribute_read(cpu, "cpufreq/energy_performance_preference");
        /* Where the processor picks its own speed, the governor is always called powersave, and the preference
         * decides. */
        if (!streq(governor, "powersave") || streq(preference, "performance"))
            continue;
        if (saving++ == 0)
            example = preference ? say(context, "%s/cpufreq/scaling_governor is powersave, with the preference %s", cpu,
                                       preference)
                                 : say(context, "%s/cpufreq/scaling_governor is powersave", cpu);
    }
    if (saving > 0)
        diagnose(context,
                 &(Diagnosis){SEVERITY_WARNING, "powersave-governor", NULL,
                              say(context, "%u of %u CPUs run slowly to save power, which lengthens every small I/O.",
                                  saving, cpus->len),
                              example, _("cpupower frequency-set -g performance, and the same at each boot")});
}

static void check_power_profile(Context *context) {
    FOREACH_STRING (name, STRINGS("org.freedesktop.UPower.PowerProfiles", "net.hadess.PowerProfiles")) {
        g_autofree char *path = g_strdelimit(g_strconcat("/", name, NULL), ".", '/'), *profile = NULL;

        /* Asking a daemon that does not run would start it. */
        if (!context->bus || !bus_name_has_owner(context->bus, name) ||
            sd_bus_get_property_string(context->bus, name, path, name, "ActiveProfile", NULL, &profile) < 0)
            continue;
        if (!streq(profile, "performance"))
            diagnose(
                context,
                &(Diagnosis){SEVERITY_WARNING, "power-profile", NULL,
                             _("power-profiles-daemon trades latency for power, which lengthens every small I/O."),
                             say(context, "its active profile is %s", profile),
                             _("powerprofilesctl set performance, or systemctl mask --now power-profiles-daemon")});
        return;
    }
}

void check_power(Context *context) {
    check_governors(context);
    check_power_profile(context);
}

/* Judges idle states by their use and not by their "disable" files, because a latency request such as tuned's also
 * rules states out. */
void watch_idle_states(Context *context) {
    g_autoptr(GPtrArray) cpus = list_matching(CPUS, "cpu[0-9]*");
    const char *deepest = NULL;
    uint64_t longest = 0;
    double entries = 0;

    FOREACH (const char, cpu, cpus) {
        g_autoptr(GPtrArray) states = list_matching(verbatim(context, "%s/cpuidle", cpu), "state*");
        FOREACH (const char, state, states) {
            uint64_t latency = attribute_number(state, "latency", 0);
            double rate = latency < SLOW_EXIT_USEC
                              ? 0
                              : context_rate(context, state, "usage", (double)attribute_number(state, "usage", 0));
            entries += rate;
            if (rate > 0 && latency > longest) {
                longest = latency;
                deepest = keep(context, attribute_read(state, "name"));
            }
        }
    }
    if (longest > 0)
        diagnose(
            context,
            &(Diagnosis){
                SEVERITY_WARNING, "deep-idle-states", NULL,
                _("Idle CPUs sleep so deeply that waking one can take longer than the I/O that it waits for."),
                say(context, "they enter such states %.0f times a second; %s takes %" PRIu64 " microseconds to leave",
                    entries, deepest ? deepest : _("the deepest"), longest),
                say(context, "cpupower idle-set --disable-by-latency %d, and the same at each boot", SLOW_EXIT_USEC)});
}
