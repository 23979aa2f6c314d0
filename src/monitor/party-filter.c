#include "monitor/party-filter.h"

#include "config/names.h"
#include "config/target.h"
#include "host/cgroup-tree.h"
#include "policy/background.h"
#include "unit/catalog.h"

int party_filter_parse(const char *typed, PartyFilter *ret, char **error) {
    *ret = (PartyFilter){typed};
    target_parse_as(TARGET_UNIT, typed, &ret->service, NULL);
    return target_parse(typed, &ret->target, error);
}

void party_filter_clear(PartyFilter *filter) {
    g_free(filter->target);
    g_free(filter->service);
}

static bool is_instance_of(const char *name, const char *service) {
    g_autofree char *instances =
        service && target_is_service(service) && (service_is_template(service) || !strchr(service, '@'))
            ? service_instance_glob(service)
            : NULL;

    return instances && target_glob_matches(instances, name);
}

bool party_filter_matches(const PartyFilter *filter, const char *name, const char *cgroup) {
    g_autoptr(GPtrArray) lineage = cgroup_lineage(cgroup);
    g_autofree char *container = g_strconcat(CONTAINER_PREFIX, filter->typed, NULL),
                    *vm = g_strconcat(VM_PREFIX, filter->typed, NULL),
                    *in_pod = g_strconcat(filter->target, "/*", NULL);

    FOREACH (const char, level, lineage)
        if (streq(cgroup_unit(level), filter->target))
            return true;
    return string_in(name, STRINGS(filter->typed, container, vm, filter->target, filter->service)) ||
           (filter->service && background_scope_has_label(name, filter->service)) ||
           is_instance_of(name, filter->service) || target_glob_matches(filter->target, name) ||
           (target_kind(filter->target) == TARGET_CONTAINER && target_glob_matches(in_pod, name));
}
