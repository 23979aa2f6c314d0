/* Times calls, without an interpreter's overhead. Usage: client ping|pressure|set|mixed COUNT
 * Prints the median in microseconds. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-bus.h>
#include <time.h>

#define SLICED "org.sliced.Sliced1", "/org/sliced/Sliced1"
#define MANAGER SLICED, "org.sliced.Sliced1.Manager"

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static int set_weight(sd_bus *bus, uint64_t weight) {
    return sd_bus_call_method(bus, MANAGER, "SetSlicePolicy", NULL, NULL, "sa{sv}a{sv}", "timed", 1, "IOWeight", "t",
                              weight, 0);
}

static int watch_and_unwatch(sd_bus *bus) {
    sd_bus_message *reply = NULL;
    uint32_t id;

    int r = sd_bus_call_method(bus, MANAGER, "WatchPressure", NULL, &reply, "ssstt", "system", "io", "some",
                               UINT64_C(500000), UINT64_C(2000000));
    if (r >= 0)
        r = sd_bus_message_read(reply, "u", &id);
    sd_bus_message_unref(reply);
    return r < 0 ? r : sd_bus_call_method(bus, MANAGER, "UnwatchPressure", NULL, NULL, "u", id);
}

static int call(sd_bus *bus, const char *kind, unsigned n) {
    if (strcmp(kind, "ping") == 0)
        return sd_bus_call_method(bus, SLICED, "org.freedesktop.DBus.Peer", "Ping", NULL, NULL, NULL);
    if (strcmp(kind, "set") == 0)
        return set_weight(bus, 10 + n % 1000);
    if (strcmp(kind, "pressure") == 0 || n % 100 >= 20)
        return sd_bus_call_method(bus, MANAGER, "GetPressure", NULL, NULL, "ss", "system", "io");

    if (n % 100 == 0)
        return set_weight(bus, 10 + n / 100 % 1000);
    if (n % 100 == 1)
        return watch_and_unwatch(bus);
    if (n % 100 == 2)
        return sd_bus_call_method(bus, SLICED, "org.freedesktop.DBus.ObjectManager", "GetManagedObjects", NULL, NULL,
                                  NULL);
    if (n % 100 < 10)
        return set_weight(bus, 0) < 0 ? 0 : -1; /* has to be refused */
    return sd_bus_call_method(bus, MANAGER, "ListSlices", NULL, NULL, NULL);
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    unsigned count = argc == 3 ? (unsigned)atoi(argv[2]) : 0;
    double *times = calloc(count, sizeof *times);
    sd_bus *bus;

    if (count == 0 || !times || sd_bus_open_system(&bus) < 0)
        return 2;
    for (unsigned n = 0; n < count; n++) {
        double start = now();
        int r = call(bus, argv[1], n);
        if (r < 0) {
            fprintf(stderr, "Call %u failed: %s\n", n, strerror(-r));
            return 1;
        }
        times[n] = now() - start;
    }
    qsort(times, count, sizeof *times, compare);
    printf("%.0f\n", times[count / 2]);
    return 0;
}
