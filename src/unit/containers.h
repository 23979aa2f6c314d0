#pragma once

/* The names of containers, pods and virtual machines, which all count as containers here. They come from the runtimes'
 * files, because a runtime may not answer. */

#include "base/files.h"

#define CONTAINER_NAMES RUNTIME_DIR "/containers"

/* By its name: the scope of a container or a virtual machine, or the slice of a pod of Kubernetes. */
bool unit_is_container(const char *unit);

/* Whether runc is still setting up the container whose cgroup has this directory. */
bool container_is_being_created(const char *directory);

/* Files that have been read, so that a list of all containers is parsed once for many of them. */
typedef GHashTable ContainerFiles;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ContainerFiles, g_hash_table_unref)
ContainerFiles *container_files_new(void);

/* The name as a target, or NULL. It may wait for a disk, except for LXC, which needs no files. */
char *container_look_up(ContainerFiles *files, const char *unit);

/* Whether a runtime has a container of this name, running or not. It may wait for a disk. */
bool container_exists(const char *target);

/* The daemon keeps the names under /run, for other users and for its next start. NULL removes one. */
void container_remember(const char *unit, const char *target);
char *container_recall(const char *unit);
