#include "unit/facts.h"

void unit_facts_clear(UnitFacts *facts) {
    g_free(facts->cgroup);
    g_clear_pointer(&facts->memory_levels, g_array_unref);
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        KeyFacts *fact = &facts->keys[key];
        g_free(fact->own_file);
        g_free(fact->foreign_file);
        g_free(fact->direct_line);
        unit_value_clear(&fact->own);
        unit_value_clear(&fact->foreign);
        unit_value_clear(&fact->kernel);
    }
    *facts = (UnitFacts){0};
}
