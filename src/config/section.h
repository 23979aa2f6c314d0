#pragma once

/* A config file is an array of sections. Like settings, they are shared between old and new policies. */

#include "config/setting.h"

typedef struct Section {
    SectionType type;
    char *name;
    GPtrArray *settings;
    Origin origin;
} Section;

Section *section_new(SectionType type, const char *name, Origin origin);
Section *section_ref(const Section *section);
void section_unref(void *section);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Section, section_unref)

/* An array that owns its sections. */
GPtrArray *sections_new(void);

bool section_has_match(const Section *section);

/* Fails for a key of the section's type that makes no sense for its subject. */
int section_check_key(const Section *section, KeyId key, char **error);

/* Appends the sections of one file, and a finding for each bad line. Returns whether there was none. A bad line
 * is left out, and with it as much of its section as could otherwise be misread. */
bool sections_parse(GPtrArray *sections, const char *bytes, size_t size, const char *file, Layer layer,
                    GPtrArray *findings);

typedef enum PrintExpiry {
    WITHOUT_EXPIRY,
    WITH_EXPIRY, /* only the runtime layer reads this back */
} PrintExpiry;

/* In config syntax, with normal values and no comments. */
char *sections_print(const GPtrArray *sections, PrintExpiry expiry);
