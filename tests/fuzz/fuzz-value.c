/* A key's number, then its value as it may come over the bus. What is taken has to survive being stored. */

#include "base/finding.h"
#include "config/section.h"
#include "config/value.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;

    KeyId key = data[0] % N_KEYS;
    const Origin origin = {LAYER_PERSISTENT};
    g_autofree char *text = g_strndup((const char *)data + 1, size - 1), *error = NULL;
    g_autoptr(GPtrArray) sections = sections_new(), loaded = sections_new(), settings = settings_new(),
                         findings = findings_new();
    SectionType type = key_section(key);
    Section *section = section_new(type, type == SECTION_HOST || type == SECTION_NOTIFY ? "" : "fuzz.slice", origin);

    g_ptr_array_add(sections, section);
    if (key_is_match(key) || !g_utf8_validate(text, -1, NULL) || value_parse(key, text, origin, settings, &error) < 0)
        return 0;
    FOREACH (const Setting, setting, settings)
        settings_put(section->settings, setting);

    g_autofree char *stored = sections_print(sections, WITHOUT_EXPIRY);
    if (!sections_parse(loaded, stored, strlen(stored), "persistent.conf", LAYER_PERSISTENT, findings))
        g_error("%s\n%s", stored, findings_first_error(findings)->message);
    g_autofree char *again = sections_print(loaded, WITHOUT_EXPIRY);
    g_assert_cmpstr(stored, ==, again);
    return 0;
}
