/* The checks of Slurm's side: the plugstack line, its order, and the plugin's file and release. */
#include "check.h"

#include "analysis/sources/slurm/commands.h"
#include "elf.h"
#include "nccld/target.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define LARGEST_PLUGIN (64 * 1024 * 1024)
#define MAJOR(version) ((version) >> 16)
#define MINOR(version) ((version) >> 8 & 0xff)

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
            check_add(checks, CHECK_PROBLEM, "%s lists the plugin a second time", other->place);
            check_fix(checks, "remove that line, or the one at %s", ours->place);
        } else if (is_after_ours && site_plugin_is_pyxis(other)) {
            check_add(checks, CHECK_WARNING,
                      "Pyxis (%s) comes after the plugin, so capture in containers depends on "
                      "Enroot's hook",
                      other->place);
            check_fix(checks, "move the plugin's line below that of Pyxis; included files are read "
                              "in the order of their names");
        } else if (site_plugin_is_pyxis(other)) {
            check_add(checks, CHECK_OK, "the plugin comes after Pyxis (%s)", other->place);
        }
        is_after_ours |= other == ours;
    }
}

void check_plugstack(struct checks *checks, const struct site *site)
{
    const struct site_plugin *ours = site_our_plugin(site);

    checks->topic = "plugstack";
    if (!site->slurm_conf[0]) {
        check_add(checks, CHECK_PROBLEM, "no slurm.conf was found");
        check_fix(checks,
                  "run this on a node of the cluster, or set SLURM_CONF to the file's path");
        return;
    }
    if (ours) {
        check_add(checks, CHECK_OK, "%s: %s %s%s%s", ours->place,
                  ours->required ? "required" : "optional", ours->path,
                  ours->arguments[0] ? " " : "", ours->arguments);
        check_order(checks, site, ours);
    } else {
        check_add(checks, CHECK_PROBLEM, "%s does not list the plugin", site->plugstack);
        suggest_line(checks, site);
    }
    FOR_EACH (const struct site_fault, fault, site->faults) {
        check_add(checks, CHECK_PROBLEM, "%s", fault->what);
        check_fix(checks, "%s", fault->fix);
    }
}

static uint16_t our_machine(void)
{
    struct buffer start = {0};
    Elf64_Ehdr header = {0};

    if (site_read_file("/proc/self/exe", sizeof header, &start) && start.size >= sizeof header)
        memcpy(&header, start.data, sizeof header);
    buffer_free(&start);
    return header.e_machine;
}

static void check_release(struct checks *checks, const struct site_plugin *ours, const char *path,
                          uint32_t built)
{
    struct buffer problem = {0};
    uint32_t installed;

    if (!slurm_ask_version(&installed, &problem)) {
        check_add(checks, CHECK_WARNING,
                  "%s is built for Slurm %u.%02u, but this host's release is unknown (%s)", path,
                  MAJOR(built), MINOR(built), buffer_text(&problem));
        check_fix(checks, "put slurmd or sinfo in PATH");
    } else if (installed >> 8 != built >> 8) {
        check_add(checks, CHECK_PROBLEM,
                  "%s is built for Slurm %u.%02u, but this host has %u.%02u, so %s", path,
                  MAJOR(built), MINOR(built), MAJOR(installed), MINOR(installed),
                  ours->required ? "every srun fails" : "Slurm skips it");
        check_fix(checks,
                  "install the plugin that is built for Slurm %u.%02u, or build it on this host",
                  MAJOR(installed), MINOR(installed));
    } else {
        check_add(checks, CHECK_OK, "%s is built for Slurm %u.%02u, which this host has", path,
                  MAJOR(built), MINOR(built));
    }
    buffer_free(&problem);
}

static void check_mode(struct checks *checks, const char *path, const struct stat *status)
{
    if (status->st_uid || (status->st_mode & S_IWOTH) ||
        (status->st_gid && (status->st_mode & S_IWGRP))) {
        check_add(checks, CHECK_WARNING, "%s runs as root, and someone else can change it", path);
        check_fix(checks, "chown root:root %s && chmod 644 %s", path, path);
    }
    if (!(status->st_mode & S_IROTH)) {
        check_add(checks, CHECK_PROBLEM, "users cannot read %s, which their srun loads", path);
        check_fix(checks, "chmod 644 %s", path);
    }
}

static void check_file(struct checks *checks, const struct site_plugin *ours, const char *path)
{
    struct buffer image = {0};
    struct plugin_build build;
    struct stat status;
    const char *fault;

    if (stat(path, &status) != 0 ||
        (S_ISREG(status.st_mode) && !site_read_file(path, LARGEST_PLUGIN, &image))) {
        check_add(checks, CHECK_PROBLEM, "%s: %s", path, strerror(errno));
        check_fix(checks, "install the plugin there, readable by all, or correct the path at %s",
                  ours->place);
    } else if ((fault = plugin_build_read(buffer_span(&image), &build))) {
        check_add(checks, CHECK_PROBLEM, "%s %s", path, fault);
        check_fix(checks, "install the plugin again");
    } else if (our_machine() && build.machine != our_machine()) {
        check_add(checks, CHECK_PROBLEM, "%s is built for another processor", path);
        check_fix(checks, "install the plugin that is built for this host's (uname -m)");
    } else {
        check_release(checks, ours, path, build.slurm_version);
        check_mode(checks, path, &status);
    }
    buffer_free(&image);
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
    check_add(checks, CHECK_PROBLEM, "%s is not in %s%s", ours->path,
              dirs[0] ? "PluginDir, " : "any usual PluginDir", dirs);
    path = locate(checks->arena, ours->path, usual_dirs);
    if (path)
        check_fix(checks, "give its full path, %s, at %s", path, ours->place);
    else
        check_fix(checks, "install it in Slurm's PluginDir, or give its full path at %s",
                  ours->place);
}
