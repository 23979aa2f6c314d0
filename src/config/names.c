#include "config/names.h"

#include "base/files.h"
#include "base/text.h"

#define SLICE_SUFFIX ".slice"
#define SERVICE_SUFFIX ".service"

/* systemd allows 255. The rest leaves room for the names of files and units that are derived from it. */
#define STEM_MAX 220

static const char *const well_known_slices[] = {WORKLOAD_SLICE, HOSTCRITICAL_SLICE, "system.slice",
                                                "user.slice",   "machine.slice",    NULL};

int unit_name_take_stem(const char *text, const char *suffix, const char *alphabet, char **ret, char **error) {
    const char *dot = strrchr(text, '.');
    g_autofree char *ending = g_ascii_strdown(dot ? dot : "", -1);
    const char *type = suffix + 1;

    if (!streq(ending, suffix) &&
        string_in(ending, STRINGS(".service", ".slice", ".scope", ".socket", ".target", ".timer", ".mount", ".swap",
                                  ".path", ".device", ".automount")))
        return fail(error, -EINVAL, "\"%.80s\" is not a %s", text, type);

    g_autofree char *stem = g_strndup(text, strlen(text) - (streq(ending, suffix) ? strlen(suffix) : 0));
    if (!*stem || *stem == '.' || stem[strspn(stem, alphabet)])
        return fail(error, -EINVAL, "\"%.80s\" is not a valid %s name: use letters, digits and \":_.-\"", text, type);
    if (strlen(stem) > STEM_MAX)
        return fail(error, -EINVAL, "the %s name \"%.40s...\" is longer than %d characters", type, text, STEM_MAX);

    *ret = g_steal_pointer(&stem);
    return 0;
}

int slice_name_parse(const char *text, char **ret, char **error) {
    if (strcaseeq(text, INIT_SCOPE)) {
        *ret = g_strdup(INIT_SCOPE);
        return 0;
    }

    g_autofree char *stem = NULL;
    int r = unit_name_take_stem(text, SLICE_SUFFIX, UNIT_ALPHABET, &stem, error);
    if (r < 0)
        return r;
    if (streq(stem, "user-"))
        return fail(
            error, -EINVAL,
            "\"%s\" is no slice. [Slice user] covers all users together; for each of them, write a systemd drop-in in "
            "/etc/systemd/system/user-.slice.d",
            text);
    if (!streq(stem, "-") && (*stem == '-' || g_str_has_suffix(stem, "-") || strstr(stem, "--")))
        return fail(error, -EINVAL, "\"%s\" is not a valid slice name: a dash must stand between two names", text);

    /* Case counts in unit names, but nobody wants a second slice called Workload. */
    size_t top = strcspn(stem, "-");
    FOREACH_STRING (known, well_known_slices)
        if (top == strcspn(known, ".") && g_ascii_strncasecmp(stem, known, top) == 0)
            memcpy(stem, known, top);

    *ret = g_strconcat(stem, SLICE_SUFFIX, NULL);
    return 0;
}

char *slice_parent(const char *slice) {
    if (streq(slice, ROOT_SLICE))
        return NULL;

    const char *dash = strrchr(slice, '-');
    return dash ? g_strdup_printf("%.*s" SLICE_SUFFIX, (int)(dash - slice), slice) : g_strdup(ROOT_SLICE);
}

static size_t stem_length(const char *slice) {
    return streq(slice, ROOT_SLICE) ? 0 : (size_t)(strrchr(slice, '.') - slice);
}

bool slice_is_within(const char *slice, const char *ancestor) {
    size_t length = stem_length(ancestor);
    return length == 0 || streq(slice, ancestor) ||
           (!streq(ancestor, INIT_SCOPE) && strncmp(slice, ancestor, length) == 0 && slice[length] == '-');
}

/* A bit for each letter in the stem, whatever its case. */
static unsigned letters_of(const char *slice) {
    unsigned letters = 0;

    for (size_t i = stem_length(slice); i-- > 0;)
        if (g_ascii_isalpha(slice[i]))
            letters |= 1U << (slice[i] % 32);
    return letters;
}

const char *slice_name_lookalike(const char *slice) {
    unsigned letters = letters_of(slice);

    FOREACH_STRING (known, well_known_slices) {
        size_t typos = stem_length(known) / 5;
        /* Each missing letter takes an edit, so this cheap test rules out most names before the costly one. */
        if ((size_t)__builtin_popcount(letters_of(known) & ~letters) <= typos && !slice_is_within(slice, known) &&
            text_distance(slice, known) <= typos)
            return known;
    }
    return NULL;
}

int compare_slice_names(const void *a, const void *b) {
    const char *x = *(const char *const *)a, *y = *(const char *const *)b;
    size_t x_length = stem_length(x), y_length = stem_length(y);

    /* A dash sorts before every other character of a name. */
    int order = strncmp(x, y, MIN(x_length, y_length));
    if (order == 0 && x_length != y_length)
        return x_length < y_length ? -1 : 1;
    return order != 0 ? order : strcmp(x, y);
}

int service_name_parse(const char *text, char **ret, char **error) {
    g_autofree char *stem = NULL;
    int r = unit_name_take_stem(text, SERVICE_SUFFIX, UNIT_ALPHABET "@", &stem, error);
    if (r < 0)
        return r;
    if (*stem == '@')
        return fail(error, -EINVAL, "\"%s\" is not a valid service name", text);

    *ret = g_strconcat(stem, SERVICE_SUFFIX, NULL);
    return 0;
}

bool service_is_template(const char *service) {
    return streq(strchr(service, '@'), "@" SERVICE_SUFFIX);
}

char *service_template(const char *service) {
    const char *at = strchr(service, '@');
    if (!at || service_is_template(service))
        return NULL;
    return g_strdup_printf("%.*s@" SERVICE_SUFFIX, (int)(at - service), service);
}

char *service_instance_glob(const char *service) {
    const char *at = strchr(service, '@');
    size_t stem = at ? (size_t)(at - service) : strlen(service) - strlen(SERVICE_SUFFIX);

    return g_strdup_printf("%.*s@*" SERVICE_SUFFIX, (int)stem, service);
}

bool unit_is_lxc_parent(const char *unit) {
    return string_in(unit, STRINGS("/lxc", "/lxc.payload"));
}

const char *lxc_name(const char *unit) {
    FOREACH_STRING (prefix,
                    g_str_has_prefix(unit, "/lxc") ? STRINGS("/lxc.payload.", "/lxc.payload/", "/lxc/") : NULL) {
        const char *name = g_str_has_prefix(unit, prefix) ? unit + strlen(prefix) : "";
        if (*name && !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-")] &&
            !g_str_has_suffix(name, SLICE_SUFFIX))
            return name;
    }
    return NULL;
}

bool unit_is_lxc(const char *unit) {
    return unit_is_lxc_parent(unit) || lxc_name(unit);
}

UnitType unit_type_of(const char *unit) {
    if (g_str_has_suffix(unit, ".scope") || unit_is_lxc(unit))
        return UNIT_SCOPE;
    return g_str_has_suffix(unit, SLICE_SUFFIX) ? UNIT_SLICE : UNIT_SERVICE;
}

const char *unit_type_name(UnitType type) {
    static const char *const names[] = {[UNIT_SLICE] = "Slice", [UNIT_SCOPE] = "Scope", [UNIT_SERVICE] = "Service"};
    return names[type];
}

bool unit_is_background_scope(const char *unit) {
    return g_str_has_prefix(unit, BACKGROUND_SCOPE_PREFIX) && unit_type_of(unit) == UNIT_SCOPE;
}

bool cgroup_is_background(const char *cgroup) {
    return path_is_within(cgroup, "/" BACKGROUND_SLICE) || unit_is_background_scope(path_name(cgroup));
}
