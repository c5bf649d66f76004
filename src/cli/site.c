/* Reads slurm.conf for a few paths, and plugstack.conf by the rules of Slurm's own parser. */
#include "site.h"

#include "nccld/fd.h"
#include "nccld/path.h"
#include "nccld/target.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LARGEST_FILE (64 * 1024 * 1024)

/* Where packages, a build from source and a configless node keep it. */
static const char *const slurm_conf_paths[] = {
    "/etc/slurm/slurm.conf",     "/etc/slurm-llnl/slurm.conf", "/usr/local/etc/slurm.conf",
    "/opt/slurm/etc/slurm.conf", "/run/slurm/conf/slurm.conf",
};

typedef void text_reader(struct site *site, const char *path, struct span text);

static void add_fault(struct site *site, const char *place, const char *what, const char *fix)
{
    LIST_ADD_COPY(&site->arena, &site->faults,
                  (struct site_fault){arena_printf(&site->arena, "%s: %s", place, what), fix});
}

struct span read_small_file(struct arena *arena, const char *path, size_t limit)
{
    char resolved[PATH_MAX];
    struct buffer text = {0};

    if (!realpath(path, resolved) || !fd_read_file(AT_FDCWD, resolved, limit, &text))
        return (struct span){NULL, 0};
    size_t size = text.size;
    return (struct span){arena_take(arena, &text), size};
}

/* A missing file is an empty one, as it is to Slurm. */
static void read_file(struct site *site, const char *path, text_reader *reader)
{
    if (++site->files_read >= SITE_MOST_FILES) {
        if (site->files_read == SITE_MOST_FILES)
            add_fault(site, path, "too many included files", "remove the loop of includes");
        return;
    }

    struct span text = read_small_file(&site->arena, path, LARGEST_FILE);
    if (!text.data && errno != ENOENT)
        add_fault(site, path, strerror(errno), "make it a file that every user can read");
    reader(site, path, text);
}

/* A relative path is taken from the folder of `beside`. */
static const char *resolve(struct site *site, struct span path, const char *beside)
{
    struct span folder = SPAN("");

    if (!span_starts_with(path, SPAN("/")))
        path_split(span_of(beside), &folder);
    return arena_printf(&site->arena, "%.*s%.*s", SPAN_ARGS(folder), SPAN_ARGS(path));
}

static void include(struct site *site, struct span pattern, const char *beside, text_reader *reader)
{
    if (site->files_read >= SITE_MOST_FILES)
        return;

    struct list paths = find_paths(&site->arena, resolve(site, pattern, beside), 0);
    FOR_EACH (const char, path, paths)
        read_file(site, path, reader);
}

/* A CR is no separator to Slurm. */
static struct span take_word(struct span *rest)
{
    span_take_only(rest, " \t");
    return span_take_other_than(rest, " \t");
}

static struct span take_uncommented_line(struct span *text)
{
    struct span line = span_take_until(text, '\n');

    return span_take_until(&line, '#');
}

static void add_plugin(struct site *site, const char *place, bool required, struct span path,
                       struct span arguments)
{
    bool first_of_ours = !site_our_plugin(site);
    struct site_plugin plugin = {place, arena_text(&site->arena, path),
                                 arena_text(&site->arena, span_trim(arguments)), required};
    struct buffer problem = {0};

    LIST_ADD_COPY(&site->arena, &site->plugins, plugin);
    if (!first_of_ours || !site_plugin_is_ours(&plugin))
        return;
    for (struct span word; (word = take_word(&arguments)).size; buffer_clear(&problem))
        if (span_trim(word).size && !settings_set_argument(&site->settings, word, &problem))
            add_fault(site, place, buffer_text(&problem),
                      "correct that argument; until then the plugin ignores it");
    buffer_free(&problem);
}

static void read_plugstack_line(struct site *site, const char *path, const char *place,
                                struct span line)
{
    struct span keyword = take_word(&line);
    struct span operand = take_word(&line);
    bool required = span_equals(keyword, SPAN("required"));
    bool includes = span_equals(keyword, SPAN("include"));

    if (!span_trim(keyword).size)
        return;
    if (!operand.size || !(required || includes || span_equals(keyword, SPAN("optional"))))
        add_fault(site, place, "Slurm ignores this line",
                  "write required, optional or include, in lower case, and then a path");
    else if (span_ends_with(operand, SPAN("\r")))
        add_fault(site, place, "the line ends in CRLF, and Slurm takes the CR as part of the path",
                  "save the file with Unix line ends");
    else if (includes)
        include(site, operand, path, site_read_plugstack);
    else
        add_plugin(site, place, required, operand, line);
}

void site_read_plugstack(struct site *site, const char *path, struct span text)
{
    for (size_t number = 1; text.size; number++)
        read_plugstack_line(site, path, arena_printf(&site->arena, "%s:%zu", path, number),
                            take_uncommented_line(&text));
}

/* In slurm.conf's includes, %c is the cluster's name in lower case. */
static struct span expand_cluster_name(struct site *site, struct span path)
{
    char name[NAME_MAX + 1] = "";
    struct buffer expanded = {0};

    for (size_t i = 0; i < NAME_MAX && site->cluster_name[i]; i++)
        name[i] = (char)tolower((unsigned char)site->cluster_name[i]);
    path_expand(path, &(struct placeholder){'c', name}, 1, &expanded);
    return span_of(arena_take(&site->arena, &expanded));
}

static void read_slurm_conf(struct site *site, const char *path, struct span text)
{
    while (text.size) {
        struct span line = span_trim(take_uncommented_line(&text));
        struct span rest = line;

        if (span_equals_nocase(take_word(&rest), SPAN("include"))) {
            include(site, expand_cluster_name(site, take_word(&rest)), path, read_slurm_conf);
            continue;
        }

        struct span key = span_trim(span_take_until(&line, '='));
        struct span value = take_word(&line);
        if (span_take_prefix(&value, SPAN("\"")))
            value = span_take_until(&value, '"');
        if (span_equals_nocase(key, SPAN("PlugStackConfig")))
            site->plugstack = resolve(site, value, site->slurm_conf);
        else if (span_equals_nocase(key, SPAN("PluginDir")))
            site->plugin_dir = arena_text(&site->arena, value);
        else if (span_equals_nocase(key, SPAN("ClusterName")))
            site->cluster_name = arena_text(&site->arena, value);
        else if (span_equals_nocase(key, SPAN("TaskProlog")))
            site->task_prolog = arena_text(&site->arena, value);
    }
}

void site_load(struct site *site)
{
    const char *conf = getenv("SLURM_CONF");

    *site = (struct site){
        .slurm_conf = "", .plugstack = "", .plugin_dir = "", .cluster_name = "", .task_prolog = ""};
    settings_init(&site->settings);
    if (conf && !conf[0])
        conf = NULL;
    for (size_t i = 0; i < COUNT_OF(slurm_conf_paths) && !conf; i++)
        if (access(slurm_conf_paths[i], F_OK) == 0)
            conf = slurm_conf_paths[i];
    if (!conf || access(conf, F_OK) != 0)
        return;
    site->slurm_conf = arena_string(&site->arena, conf);
    site->plugstack = resolve(site, SPAN("plugstack.conf"), conf);
    read_file(site, conf, read_slurm_conf);
    read_file(site, site->plugstack, site_read_plugstack);
}

bool site_plugin_is_ours(const struct site_plugin *plugin)
{
    /* A site may add a version to the name. */
    return span_starts_with(span_of(path_last_name(plugin->path)), SPAN("spanknccldebug"));
}

bool site_plugin_is_pyxis(const struct site_plugin *plugin)
{
    return strstr(path_last_name(plugin->path), "pyxis") != NULL;
}

const struct site_plugin *site_our_plugin(const struct site *site)
{
    FOR_EACH (const struct site_plugin, plugin, site->plugins)
        if (site_plugin_is_ours(plugin))
            return plugin;
    return NULL;
}
