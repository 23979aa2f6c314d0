#pragma once

/* What stands after the "=", from files, the bus and the command line alike. */

#include "config/setting.h"

/* Appends one setting, or one for each service of a list. The error does not name the key, and may be
 * UNSAFE_VALUE. */
int value_parse(KeyId key, const char *text, Origin origin, GPtrArray *settings, char **error);

/* Takes an argument apart at its first equals sign. The value points into the argument. */
int value_split_argument(const char *argument, char **ret_key, const char **ret_value, char **error);

/* The normal form, which value_parse() reads back: sizes are in bytes. */
char *value_format(const Setting *setting);

/* A number of this key in normal form. */
char *value_format_number(KeyId key, uint64_t number);

/* The same with rounded sizes, for people. */
char *value_describe_number(KeyId key, uint64_t number);

/* "Key=value (origin)", for messages. */
char *setting_describe(const Setting *setting);

int value_parse_mode(const char *text, Mode *ret, char **error);
