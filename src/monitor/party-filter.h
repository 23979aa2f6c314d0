#pragma once

/* A target as someone has typed it, to choose the incidents whose victim or culprit it stands for or holds. */

#include "base/basics.h"

typedef struct PartyFilter {
    const char *typed;
    char *target, *service; /* a bare name may mean a slice or a service */
} PartyFilter;

/* It borrows the text. */
int party_filter_parse(const char *typed, PartyFilter *ret, char **error);
void party_filter_clear(PartyFilter *filter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PartyFilter, party_filter_clear)

bool party_filter_matches(const PartyFilter *filter, const char *name, const char *cgroup);
