/* The checks of Slurm's side: the plugstack line, its order, and the plugin's file and release. */
#include "check.h"

#include "analysis/sources/slurm/slurm.h"
#include "nccld/target.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define LARGEST_PLUGIN (64 * 1024 * 1024)

/* The linker gives this name to our own ELF header. */
extern const Elf64_Ehdr __ehdr_start;

/* Where packages and builds put Slurm's plugins, and ours. */
static const char usual_dirs[] = "/usr/lib/*/slurm-wlm:/usr/lib/*/slurm:/usr/lib64/slurm:"
                                 "/usr/lib/slurm:/usr/local/lib/slurm:/opt/slurm/lib/slurm";

/* The first file of this name in `dirs`, which are glob patterns between colons; or NULL. */
static const char *locate(struct arena *arena, const char *name, const char *dirs)
{
    struct list paths = {0};

    for (struct span rest = span_of(dirs); rest.size && !paths.count;) {
        struct span dir = span_take_until(&rest, ':');

        paths = find_paths(arena, arena_printf(arena, "%.*s/%s", SPAN_ARGS(dir), name), 0);
    }
    return list_first(&paths);
}

/* PluginDir's default is compiled into Slurm, so it is recognised by a plugin of Slurm's own. */
static const char *find_plugin_dir(struct arena *arena, const struct site *site)
{
    if (site->plugin_dir[0])
        return site->plugin_dir;

    const char *marker = locate(arena, "select_cons_tres.so", usual_dirs);
    return marker ? arena_text(arena, span_between(marker, strrchr(marker, '/'))) : "";
}

static void suggest_line(struct checks *checks, const struct site *site)
{
    const char *path = locate(checks->arena, PLUGIN_FILE_NAME, site->plugin_dir);

    if (!path)
        path = locate(checks->arena, PLUGIN_FILE_NAME, usual_dirs);
    check_fix(checks, "add this as its last line: optional %s enabled=1",
              path ? path : "/path/to/" PLUGIN_FILE_NAME);
}

static void check_order(struct checks *checks, const struct site *site,
                        const struct site_plugin *ours)
{
    bool is_after_ours = false;

    FOR_EACH (const struct site_plugin, other, site->plugins) {
        if (is_after_ours && site_plugin_is_ours(other)) {
            ADD_PROBLEM(checks, "%s lists the plugin a second time", other->place);
            check_fix(checks, "remove that line, or the one at %s", ours->place);
        } else if (is_after_ours && site_plugin_is_pyxis(other)) {
            ADD_WARNING(checks,
                        "Pyxis (%s) comes after the plugin, so capture in containers depends on "
                        "Enroot's hook",
                        other->place);
            check_fix(checks, "move the plugin's line below that of Pyxis; included files are read "
                              "in the order of their names");
        } else if (site_plugin_is_pyxis(other)) {
            ADD_OK(checks, "the plugin comes after Pyxis (%s)", other->place);
        }
        is_after_ours |= other == ours;
    }
}

void check_plugstack(struct checks *checks, const struct site *site)
{
    const struct site_plugin *ours = site_our_plugin(site);

    checks->topic = "plugstack";
    if (!site->slurm_conf[0]) {
        ADD_PROBLEM(checks, "no slurm.conf was found");
        check_fix(checks,
                  "run this on a node of the cluster, or set SLURM_CONF to the file's path");
        return;
    }
    if (ours) {
        ADD_OK(checks, "%s: %s %s%s%s", ours->place, ours->required ? "required" : "optional",
               ours->path, ours->arguments[0] ? " " : "", ours->arguments);
        check_order(checks, site, ours);
    } else {
        ADD_PROBLEM(checks, "%s does not list the plugin", site->plugstack);
        suggest_line(checks, site);
    }
    FOR_EACH (const struct site_fault, fault, site->faults) {
        ADD_PROBLEM(checks, "%s", fault->what);
        check_fix(checks, "%s", fault->fix);
    }
}

static const char *say_slurm(struct checks *checks, uint32_t release)
{
    return arena_printf(checks->arena, "%u.%02u", release >> 8, release & 0xff);
}

static void check_release(struct checks *checks, const struct site_plugin *ours, const char *path,
                          uint32_t built)
{
    struct buffer problem = {0};
    uint32_t installed = slurm_ask_release(&problem);
    const char *fact =
        arena_printf(checks->arena, "%s is built for Slurm %s", path, say_slurm(checks, built));

    if (!installed) {
        ADD_WARNING(checks, "%s, but this host's release is unknown (%s)", fact,
                    buffer_text(&problem));
        check_fix(checks, "put slurmd or sinfo in PATH");
    } else if (installed != built) {
        ADD_PROBLEM(checks, "%s, but this host has %s, so %s", fact, say_slurm(checks, installed),
                    ours->required ? "every srun fails" : "Slurm skips it");
        check_fix(checks, "install the plugin that is built for Slurm %s, or build it on this host",
                  say_slurm(checks, installed));
    } else {
        ADD_OK(checks, "%s, which this host has", fact);
    }
}

static void check_mode(struct checks *checks, const char *path, const struct stat *status)
{
    if (status->st_uid || (status->st_mode & S_IWOTH) ||
        (status->st_gid && (status->st_mode & S_IWGRP))) {
        ADD_WARNING(checks, "%s runs as root, and someone else can change it", path);
        check_fix(checks, "chown root:root %s && chmod 644 %s", path, path);
    }
    if (!(status->st_mode & S_IROTH)) {
        ADD_PROBLEM(checks, "users cannot read %s, which their srun loads", path);
        check_fix(checks, "chmod 644 %s", path);
    }
}

static void check_file(struct checks *checks, const struct site_plugin *ours, const char *path)
{
    struct span image = SPAN("");
    struct plugin_build build;
    struct stat status;
    const char *fault;

    bool exists = stat(path, &status) == 0;
    if (exists && S_ISREG(status.st_mode))
        image = read_small_file(checks->arena, path, LARGEST_PLUGIN);
    if (!exists || !image.data) {
        ADD_PROBLEM(checks, "%s: %s", path, strerror(errno));
        check_fix(checks, "install the plugin there, readable by all, or correct the path at %s",
                  ours->place);
    } else if ((fault = plugin_build_read(image, &build))) {
        ADD_PROBLEM(checks, "%s %s", path, fault);
        check_fix(checks, "install the plugin again");
    } else if (build.machine != __ehdr_start.e_machine) {
        ADD_PROBLEM(checks, "%s is built for another processor", path);
        check_fix(checks, "install the plugin that is built for this host's (uname -m)");
    } else {
        check_release(checks, ours, path, build.slurm_version >> 8);
        check_mode(checks, path, &status);
    }
}

void check_plugin(struct checks *checks, const struct site *site)
{
    const struct site_plugin *ours = site_our_plugin(site);

    checks->topic = "plugin";
    if (!ours)
        return;

    const char *dirs = find_plugin_dir(checks->arena, site);
    const char *path = ours->path;
    if (path[0] != '/')
        path = locate(checks->arena, ours->path, dirs[0] ? dirs : usual_dirs);
    if (path) {
        check_file(checks, ours, path);
        return;
    }
    ADD_PROBLEM(checks, "%s is not in %s%s", ours->path,
                dirs[0] ? "PluginDir, " : "any usual PluginDir", dirs);
    path = locate(checks->arena, ours->path, usual_dirs);
    if (path)
        check_fix(checks, "give its full path, %s, at %s", path, ours->place);
    else
        check_fix(checks, "install it in Slurm's PluginDir, or give its full path at %s",
                  ours->place);
}
