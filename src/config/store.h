#pragma once

/* Where each layer of the policy is kept. */

#include "base/files.h"
#include "config/setting.h"

#define PERSISTENT_FILE "/etc/sliced/persistent.conf"
#define RUNTIME_FILE RUNTIME_DIR "/runtime.conf"

typedef struct Config {
    GPtrArray *layers[N_LAYERS]; /* of Section; shared between copies, so replace them and never edit them */
} Config;

/* Holds only the defaults. */
Config *config_new(void);
Config *config_copy(const Config *config);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

/* Takes the sections. */
void config_set_layer(Config *config, Layer layer, GPtrArray *sections);

/* Reads a layer from the host's files. If they are bad, it says why and leaves the layer as it was. */
bool config_load_layer(Config *config, Layer layer, GPtrArray *findings);

/* The same in two steps, so that a worker can take the first. The result of reading has a full reference. */
GVariant *config_read_layer(Layer layer);
bool config_parse_layer(Config *config, Layer layer, GVariant *files, GPtrArray *findings);

/* Reads all that can be understood of a layer whose files are bad. */
void config_salvage_layer(Config *config, Layer layer);

/* The text of PERSISTENT_FILE. */
char *config_print_persistent(const Config *config);
int config_save_runtime(const Config *config, char **error);

/* The copies of LAYER_FILE and LAYER_PERSISTENT that stand in for broken files at start-up. Without a copy that can be
 * read, loading leaves the layer as it was. */
const char *config_last_good_file(Layer layer);
char *config_print_last_good(const Config *config, Layer layer);
bool config_load_last_good(Config *config, Layer layer);
