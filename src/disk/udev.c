#include "disk/udev.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/quantity.h"
#include "base/text.h"
#include "disk/hwdb.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sd_device_enumerator, sd_device_enumerator_unref)

static const char *property(sd_device *device, const char *name) {
    const char *value = NULL;
    sd_device_get_property_value(device, name, &value);
    return value;
}

static bool has_attribute(const Disk *disk, const char *name) {
    g_autofree char *path = g_build_filename(disk->sysfs, name, NULL);
    return file_exists(path);
}

static bool attribute_is(const Disk *disk, const char *name, const char *pattern) {
    g_autofree char *value = attribute_read(disk->sysfs, name);
    return value && fnmatch(pattern, value, 0) == 0;
}

/* Firmware strings are padded, and can hold anything. */
static char *tidy(const char *text) {
    g_auto(GStrv) words = text_split(text, " \t\n");
    g_autofree char *joined = g_strjoinv(" ", words);
    return text_printable(joined);
}

/* Reverses udev's \xNN. */
static char *decode(const char *text) {
    GString *out = g_string_new(NULL);

    for (; text && *text; text++) {
        if (text[0] == '\\' && text[1] == 'x' && g_ascii_isxdigit(text[2]) && g_ascii_isxdigit(text[3])) {
            g_string_append_c(out, (char)(g_ascii_xdigit_value(text[2]) * 16 + g_ascii_xdigit_value(text[3])));
            text += 3;
        } else
            g_string_append_c(out, *text);
    }
    return g_string_free(out, false);
}

/* The first udev property that is set, else the first sysfs attribute. */
static char *label(sd_device *device, const Disk *disk, const char *const *properties, const char *const *attributes) {
    FOREACH_STRING (name, properties)
        if (!isempty(property(device, name)))
            return tidy(property(device, name));
    FOREACH_STRING (name, attributes) {
        g_autofree char *value = attribute_read(disk->sysfs, name);
        if (!isempty(value))
            return tidy(value);
    }
    return g_strdup("");
}

static void read_models(sd_device *device, Disk *disk) {
    g_autofree char *decoded = decode(property(device, "ID_MODEL_ENC"));
    g_autofree char *cut_short = attribute_read(disk->sysfs, "device/model");
    const char *spellings[] = {decoded, property(device, "ID_MODEL"), cut_short};

    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        g_autofree char *model = tidy(spellings[i]);
        if (*model && !strings_contain(disk->models, model))
            g_ptr_array_add(disk->models, g_steal_pointer(&model));
    }
}

static bool is_multipath_member(sd_device *device, const Disk *disk) {
    g_autofree char *directory = g_build_filename(disk->sysfs, "holders", NULL);
    g_autoptr(GPtrArray) holders = directory_list(directory);

    FOREACH (const char, holder, holders) {
        g_autofree char *uuid = g_build_filename("holders", holder, "dm/uuid", NULL);
        g_autofree char *queue = g_build_filename("holders", holder, "mq", NULL);
        /* Only multipathd gives its maps that prefix. */
        if (attribute_is(disk, uuid, "mpath-*") || has_attribute(disk, queue))
            return true;
    }
    return streq(property(device, "DM_MULTIPATH_DEVICE_PATH"), "1");
}

/* Never judged by whether a write succeeds: Linux 6.1 accepts IOCost where it controls nothing. */
static DiskKind find_kind(sd_device *device, const Disk *disk) {
    if (!has_attribute(disk, "mq")) {
        if (g_str_has_prefix(disk->name, "nvme"))
            return DISK_NVME_MULTIPATH;
        return text_matches_any(disk->name, STRINGS("dm-*", "md*", "bcache*", "drbd*")) ? DISK_STACKED : DISK_BIO_BASED;
    }
    if (is_multipath_member(device, disk))
        return DISK_MULTIPATH_MEMBER;
    if (text_matches_any(disk->name, STRINGS("loop*", "sr*", "fd*", "nullb*", "ram*", "mtdblock*", "mmcblk*boot*")))
        return DISK_PSEUDO;
    return DISK_REGULAR;
}

uint64_t disk_instance(const char *sysfs) {
    /* sysfs does not reuse inode numbers. The kernel's diskseq also changes with the medium, while the queue stays. */
    g_autofree char *real = rooted(sysfs);
    struct stat status;
    return stat(real, &status) < 0 ? 0 : status.st_ino;
}

static void read_identity(sd_device *device, Disk *disk) {
    read_models(device, disk);
    disk->firmware = label(device, disk, STRINGS("ID_REVISION"), STRINGS("device/firmware_rev", "device/rev"));
    /* Never virtio's "serial" attribute: reading it is a request to the disk, which hangs when the disk does. */
    disk->serial = g_str_has_prefix(disk->name, "vd")
                       ? label(device, disk, STRINGS("ID_SERIAL"), NULL)
                       : label(device, disk, STRINGS("ID_SCSI_SERIAL", "ID_SERIAL_SHORT"), STRINGS("device/serial"));
    disk->wwid = label(device, disk, STRINGS("ID_WWN_WITH_EXTENSION", "ID_WWN", "DM_UUID"), STRINGS("wwid"));
    disk->bus_path = label(device, disk, STRINGS("ID_PATH"), NULL);

    for (const char *link = sd_device_get_devlink_first(device); link; link = sd_device_get_devlink_next(device))
        g_ptr_array_add(disk->links, text_printable(link));
}

Disk *disk_describe(sd_device *device) {
    const char *type, *name, *node, *sysfs;
    g_autoptr(Disk) disk = disk_new();

    if (sd_device_get_devtype(device, &type) < 0 || !streq(type, "disk") || sd_device_get_sysname(device, &name) < 0 ||
        sd_device_get_devname(device, &node) < 0 || sd_device_get_syspath(device, &sysfs) < 0 ||
        sd_device_get_devnum(device, &disk->device) < 0)
        return NULL;

    disk->name = text_printable(name);
    disk->node = text_printable(node);
    disk->sysfs = g_strdup(sysfs);
    disk->instance = disk_instance(sysfs);
    if (disk->instance == 0 || attribute_is(disk, "hidden", "1"))
        return NULL;

    g_autofree char *sectors = attribute_read(sysfs, "size");
    disk->size = sectors ? g_ascii_strtoull(sectors, NULL, 10) * SECTOR_SIZE : 0;
    disk->kind = find_kind(device, disk);
    read_identity(device, disk);

    const char *class = property(device, "SLICED_CLASS"), *manage = property(device, "SLICED_MANAGE");
    bool managed = true;
    disk->class = g_strdup(string_in(class, disk_classes) ? class : "virtual");
    disk->opted_out = manage && parse_boolean(manage, &managed, NULL) >= 0 && !managed;

    hwdb_read_device(device, disk);
    return g_steal_pointer(&disk);
}

Disk *disk_find(dev_t number) {
    g_autoptr(sd_device) device = NULL;
    return sd_device_new_from_devnum(&device, 'b', number) < 0 ? NULL : disk_describe(device);
}

Disk *disk_find_by_name(const char *name) {
    g_autoptr(sd_device) device = NULL;
    return sd_device_new_from_subsystem_sysname(&device, "block", name) < 0 ? NULL : disk_describe(device);
}

char *device_property(dev_t number, const char *name) {
    g_autoptr(sd_device) device = NULL;
    return sd_device_new_from_devnum(&device, 'b', number) < 0 ? NULL : g_strdup(property(device, name));
}

static int compare_disks(const void *a, const void *b) {
    return compare_disk_names(&(*(const Disk *const *)a)->name, &(*(const Disk *const *)b)->name);
}

int disk_list(GPtrArray **ret) {
    g_autoptr(sd_device_enumerator) enumerator = NULL;
    int r = sd_device_enumerator_new(&enumerator);
    if (r >= 0)
        r = sd_device_enumerator_add_match_subsystem(enumerator, "block", true);
    if (r < 0)
        return r;

    *ret = g_ptr_array_new_with_free_func((GDestroyNotify)disk_free);
    for (sd_device *device = sd_device_enumerator_get_device_first(enumerator); device;
         device = sd_device_enumerator_get_device_next(enumerator)) {
        Disk *disk = disk_describe(device);
        if (disk)
            g_ptr_array_add(*ret, disk);
    }
    g_ptr_array_sort(*ret, compare_disks);
    return 0;
}
