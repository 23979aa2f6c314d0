#pragma once

/* Reports are a{sv} dictionaries, so that the bus, JSON and tables all show the same data. */

#include "base/basics.h"

typedef GVariantBuilder Dict;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Dict, g_variant_builder_clear)
#define DICT_INIT G_VARIANT_BUILDER_INIT((const GVariantType *)"a{sv}")

/* Strings are made printable on the way in. NULL becomes "". */
void dict_put_string(Dict *dict, const char *key, const char *value);
void dict_put_strings(Dict *dict, const char *key, const GPtrArray *values);
void dict_put_number(Dict *dict, const char *key, uint64_t value);
void dict_put_boolean(Dict *dict, const char *key, bool value);
void dict_put(Dict *dict, const char *key, GVariant *value);

/* Every entry of another dictionary, which may be NULL. */
void dict_put_all(Dict *dict, GVariant *other);

/* An aa{sv} from an array of dictionaries. */
void dict_put_list(Dict *dict, const char *key, const GPtrArray *dicts);

/* Returns a full reference. */
GVariant *dict_end(Dict *dict);

/* An array that owns its dictionaries. */
GPtrArray *dict_list_new(void);
/* Takes an aa{sv} or NULL. */
GPtrArray *dict_list_from(GVariant *array);

/* A full reference, or NULL if the key is missing or has another type. */
GVariant *dict_value(GVariant *dict, const char *key, const char *type);

/* A copy with one value replaced or added. Takes a floating value. */
GVariant *dict_with(GVariant *dict, const char *key, GVariant *value);

/* A missing key gives "", 0, false or an empty array. Strings live as long as the dictionary. */
const char *dict_string(GVariant *dict, const char *key);
uint64_t dict_number(GVariant *dict, const char *key);
bool dict_boolean(GVariant *dict, const char *key);
/* NAN if it is missing. */
double dict_figure(GVariant *dict, const char *key);
GPtrArray *dict_strings(GVariant *dict, const char *key);
GPtrArray *dict_list(GVariant *dict, const char *key);
