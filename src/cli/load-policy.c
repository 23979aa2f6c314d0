#include "cli/load-policy.h"

#include <fcntl.h>

#include "base/finding.h"
#include "config/edit.h"
#include "config/section.h"
#include "disk/locate.h"
#include "policy/check.h"
#include "policy/load.h"
#include "unit/hazard.h"

/* Not under the movable root, and pipes are welcome: the user has named it. */
static void parse_named_file(GPtrArray *sections, const char *path, GPtrArray *findings) {
    bool standard_input = streq(path, "-");
    auto_close int fd = standard_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    g_autofree char *bytes = NULL;
    size_t size = 0;

    int r = fd < 0 ? negative_errno() : fd_read_all(fd, &bytes, &size);
    if (r < 0)
        findings_add(findings, REASON_CONFIG_INVALID, path, "%s: cannot be read: %s", path, g_strerror(-r));
    else
        sections_parse(sections, bytes, size, standard_input ? "stdin" : path, LAYER_FILE, findings);
}

Config *load_config(char *const *files, GPtrArray *findings) {
    g_autoptr(Config) config = config_new();

    FOREACH_STRING (file, files)
        parse_named_file(config->layers[LAYER_FILE], file, findings);
    for (Layer layer = LAYER_FILE; !files[0] && layer < N_LAYERS; layer++)
        config_load_layer(config, layer, findings);
    if (findings_first_error(findings))
        return NULL;

    config_drop_expired(config, now_boottime());
    return g_steal_pointer(&config);
}

Policy *check_config(const Config *config, const Host *host, Locations *locations, GPtrArray *findings) {
    if (!config)
        return NULL;

    g_autoptr(Policy) policy = policy_merge(config);
    g_autoptr(Catalog) catalog = policy_read_catalog(policy);
    g_autoptr(GHashTable) paths = string_set_new();

    sections_list_paths(policy_targets(policy), host, paths);
    locate_missing(locations, paths);
    policy_validate(policy, &(CheckInput){host, locations, catalog}, findings);
    policy_check_ancestors(policy, host, findings);
    return findings_first_error(findings) ? NULL : g_steal_pointer(&policy);
}
