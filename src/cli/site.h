/* This host's Slurm configuration, as far as it concerns the plugin. Needs no Slurm. */
#ifndef CLI_SITE_H
#define CLI_SITE_H

#include "nccld/arena.h"
#include "nccld/containers.h"
#include "nccld/settings.h"

#define PLUGIN_FILE_NAME "spanknccldebug.so"
/* Ends a loop of includes. */
#define SITE_MOST_FILES 256

/* A `required` or `optional` line of plugstack.conf. */
struct site_plugin {
    const char *place; /* FILE:LINE */
    const char *path, *arguments;
    bool required;
};

/* Something that Slurm or the plugin would refuse or skip. */
struct site_fault {
    const char *what, *fix;
};

struct site {
    struct arena arena;
    /* Each is empty if there is none. */
    const char *slurm_conf, *plugstack, *plugin_dir, *cluster_name, *task_prolog;
    struct list plugins, faults;
    struct settings settings; /* The defaults, and the arguments of our first line. */
    unsigned files_read;
};

/* Finds the files as Slurm's own commands do. */
void site_load(struct site *site);
/* Takes the text of a plugstack.conf that is at `path`. */
void site_read_plugstack(struct site *site, const char *path, struct span text);

/* As fd_read_file, but follows links, as Slurm does. On failure its data is NULL, with errno. */
struct span read_small_file(struct arena *arena, const char *path, size_t limit);

bool site_plugin_is_ours(const struct site_plugin *plugin);
bool site_plugin_is_pyxis(const struct site_plugin *plugin);
/* Our first line, or NULL. */
const struct site_plugin *site_our_plugin(const struct site *site);

#endif
