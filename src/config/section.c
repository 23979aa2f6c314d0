#include "config/section.h"

#include "config/names.h"
#include "config/syntax.h"
#include "config/target.h"
#include "config/value.h"

Section *section_new(SectionType type, const char *name, Origin origin) {
    Section *section = g_rc_box_new(Section);
    *section = (Section){type, g_strdup(name), settings_new(), origin};
    return section;
}

Section *section_ref(const Section *section) {
    return g_rc_box_acquire((Section *)section);
}

static void section_clear(void *pointer) {
    Section *section = pointer;
    g_free(section->name);
    g_ptr_array_unref(section->settings);
}

void section_unref(void *section) {
    g_rc_box_release_full(section, section_clear);
}

GPtrArray *sections_new(void) {
    return g_ptr_array_new_with_free_func(section_unref);
}

bool section_has_match(const Section *section) {
    FOREACH (const Setting, setting, section->settings)
        if (key_is_match(setting->key))
            return true;
    return false;
}

int section_check_key(const Section *section, KeyId key, char **error) {
    if (key == KEY_UNITS && !target_is_slice(section->name))
        return fail(error, -EINVAL, "Units= is a key of slices, and %s is not a slice", section->name);
    if (key == KEY_PROTECT && streq(section->name, ROOT_SLICE))
        return fail(error, -EINVAL, "Protect= gives a part of the host priority over the rest, and %s is all of it",
                    ROOT_SLICE);
    if (key == KEY_BACKGROUND && streq(section->name, ROOT_SLICE))
        return fail(error, -EINVAL, "Background= ranks a part of the host against the rest, and %s is all of it",
                    ROOT_SLICE);
    return 0;
}

static void print_header(GString *out, const Section *section, bool forced, uint64_t expires) {
    bool of_target = section->type == SECTION_TARGET;
    g_autofree char *name = syntax_quote_phrase(of_target ? target_label(section->name) : section->name);

    g_string_append_printf(out, "%s[%s%s%s]\n", out->len > 0 ? "\n" : "",
                           of_target ? target_section_word(target_kind(section->name))
                                     : section_type_word(section->type),
                           *name ? " " : "", name);
    if (forced)
        g_string_append(out, "Force=yes\n");
    if (expires != NEVER)
        g_string_append_printf(out, "Expires=%" PRIu64 "\n", expires);
}

static bool is_listed_service(const Setting *setting) {
    return setting && setting->key == KEY_UNITS && !setting->unset;
}

/* Force= and Expires= hold for a whole section, so a new one starts wherever they change. */
static void print_section(GString *out, const Section *section, PrintExpiry expiry) {
    const Setting *previous = NULL;

    FOREACH (const Setting, setting, section->settings) {
        if (!previous || previous->forced != setting->forced ||
            (expiry == WITH_EXPIRY && previous->expires != setting->expires)) {
            print_header(out, section, setting->forced, expiry == WITH_EXPIRY ? setting->expires : NEVER);
            previous = NULL;
        }

        g_autofree char *value = value_format(setting);
        if (is_listed_service(previous) && is_listed_service(setting))
            g_string_append_printf(g_string_truncate(out, out->len - 1), " %s\n", value);
        else
            g_string_append_printf(out, "%s=%s\n", keys[setting->key].name, value);
        previous = setting;
    }
}

char *sections_print(const GPtrArray *sections, PrintExpiry expiry) {
    GString *out = g_string_new(NULL);
    FOREACH (const Section, section, sections)
        print_section(out, section, expiry);
    return g_string_free(out, false);
}
