#pragma once

#include "cli/verbs.h"

typedef struct Option {
    const char *name;
    size_t offset;     /* in an Invocation: of a string if it takes a value, otherwise of a gboolean */
    const char *value; /* its placeholder, or NULL */
    const char *help;
    char letter;
    bool common;  /* every verb takes it */
    bool repeats; /* its values are collected in a GPtrArray */
    const char *const *choices;
} Option;

/* The last has no name. */
extern const Option options[];

/* Leaves the verb and its arguments in the words, which are NULL if there are none. Tells the user of a fault. */
bool options_parse(char **argv, Invocation *invocation, char ***ret_words);

bool option_is_given(const Option *option, const Invocation *invocation);
bool option_applies(const Option *option, const Verb *verb);

void invocation_clear(Invocation *invocation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Invocation, invocation_clear)
