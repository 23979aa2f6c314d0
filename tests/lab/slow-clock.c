/* Preloaded into QEMU, this makes the guest's time pass SLOWDOWN times more slowly, so that its CPUs seem as much
 * faster. All of QEMU's timers and caps follow CLOCK_MONOTONIC, and the guest calibrates its TSC against them. */

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <time.h>

#define NSEC_PER_SEC INT64_C(1000000000)

static struct timespec scale(struct timespec time, int64_t times, int64_t divisor) {
    __int128 nsec = ((__int128)time.tv_sec * NSEC_PER_SEC + time.tv_nsec) * times / divisor;

    return (struct timespec){(time_t)(nsec / NSEC_PER_SEC), (long)(nsec % NSEC_PER_SEC)};
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    static __typeof__(clock_gettime) *real;

    if (!real)
        real = dlsym(RTLD_NEXT, "clock_gettime");

    int result = real(clock, time);
    if (result == 0 && clock == CLOCK_MONOTONIC)
        *time = scale(*time, 1, SLOWDOWN);
    return result;
}

int ppoll(struct pollfd *files, nfds_t count, const struct timespec *timeout, const sigset_t *mask) {
    static __typeof__(ppoll) *real;

    if (!real)
        real = dlsym(RTLD_NEXT, "ppoll");
    if (!timeout)
        return real(files, count, NULL, mask);

    struct timespec longer = scale(*timeout, SLOWDOWN, 1);
    return real(files, count, &longer, mask);
}

/* A slowed deadline would lie in the past, and each of QEMU's idle I/O threads would end at once. Some builds wait by
 * the calendar instead, which has counted for decades longer. */
int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline) {
    if (deadline->tv_sec > time(NULL) / 2)
        return pthread_cond_clockwait(condition, mutex, CLOCK_REALTIME, deadline);

    struct timespec later = scale(*deadline, SLOWDOWN, 1);
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &later);
}
