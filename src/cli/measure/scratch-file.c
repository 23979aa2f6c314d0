#include "cli/measure/scratch-file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "cli/measure/progress.h"

int scratch_file_open(const char *directory) {
    int fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

    if (fd < 0 && errno == EOPNOTSUPP) {
        g_autofree char *path = g_build_filename(directory, ".slicectl-XXXXXX", NULL);
        if ((fd = mkostemp(path, O_CLOEXEC)) >= 0)
            unlink(path);
    }
    return fd < 0 ? give_up(negative_errno(), "Cannot make a scratch file in %s: %s", directory, g_strerror(errno))
                  : fd;
}

/* Some file systems accept O_DIRECT and then use the page cache after all. Returns 1 if this one does not. */
static int probe_direct_io(int fd) {
    size_t size = (size_t)sysconf(_SC_PAGESIZE);
    g_autofree void *buffer = aligned_alloc(size, size);
    unsigned char cached = 0;

    if (fcntl(fd, F_SETFL, O_DIRECT) < 0)
        return 0;
    if (pwrite(fd, memset(buffer, 1, size), size, 0) < 0 || pread(fd, buffer, size, 0) < 0)
        return errno == EINVAL ? 0 : negative_errno();

    void *page = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    if (page != MAP_FAILED) {
        mincore(page, size, &cached);
        munmap(page, size);
    }
    return !(cached & 1);
}

int scratch_file_go_direct(int fd, const char *directory) {
    int r = probe_direct_io(fd);
    if (r < 0)
        return give_up(r, "Cannot write in %s: %s", directory, g_strerror(-r));
    if (r == 0)
        return give_up(-EOPNOTSUPP,
                       "%s has no direct I/O (O_DIRECT), so the page cache would be measured, not the disk.",
                       directory);
    return 0;
}
