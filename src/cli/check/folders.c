/* The checks of this host's folders: the out-dir, the spool, and Enroot's files. */
#include "check.h"

#include "nccld/enroot_files.h"
#include "nccld/fd.h"
#include "nccld/folder_limits.h"
#include "nccld/output.h"
#include "nccld/path.h"
#include "nccld/shared_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define ENROOT_FOLDER "/etc/enroot"

struct floor {
    uint64_t (*spare_bytes)(const struct statvfs *space);
    const char *fix;
};

static const struct floor out_dir_floor = {out_dir_spare_bytes,
                                           "free some space, as with: nccld clean --older-than 7d"};
static const struct floor spool_floor = {spool_spare_bytes,
                                         "find what fills it, or give it a larger file system"};

struct folder {
    bool exists;
    struct stat status;
    struct statvfs space;
};

/* By the plugin's own `rules`, if any. False, with a problem added, if the path is refused. */
static bool inspect(struct checks *checks, const char *path, const struct folder_rules *rules,
                    struct folder *folder)
{
    int fd = rules ? shared_folder_open(span_of(path), rules)
                   : open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int cause = errno;

    *folder = (struct folder){0};
    folder->exists = fd >= 0 && fstat(fd, &folder->status) == 0;
    /* One that is yet to be made has the space of the nearest one above it. */
    if (fd < 0)
        fd = open_nearest_folder(path);
    fstatvfs(fd, &folder->space);
    fd_close(&fd);
    if (folder->exists || cause == ENOENT)
        return true;
    ADD_PROBLEM(checks, "%s: %s", path, error_text(cause));
    check_fix(
        checks,
        "move aside what is in the way, so that the plugin can make the folder, or set another %s",
        checks->topic);
    return false;
}

static uint64_t free_bytes(const struct folder *folder)
{
    return (uint64_t)folder->space.f_bavail * folder->space.f_frsize;
}

int open_nearest_folder(const char *path)
{
    struct span above = span_of(path);
    char text[PATH_MAX];
    int fd = -1;

    while (fd < 0 && above.size) {
        if (span_copy(above, text, sizeof text))
            fd = open(text, O_PATH | O_DIRECTORY | O_CLOEXEC);
        above.size -= span_ends_with(above, SPAN("/"));
        path_split(above, &above);
    }
    return fd;
}

/* False if it added a problem. */
static bool check_space(struct checks *checks, const char *path, const struct folder *folder,
                        const struct floor *floor)
{
    if (folder->space.f_flag & ST_RDONLY) {
        ADD_PROBLEM(checks, "%s is on a read-only file system", path);
        check_fix(checks, "mount it writable, or set another %s", checks->topic);
    } else if (!floor->spare_bytes(&folder->space)) {
        ADD_PROBLEM(checks, "%s has only %s free, too little for the plugin to write", path,
                    SIZE_TEXT(free_bytes(folder)));
        check_fix(checks, "%s", floor->fix);
    } else {
        return true;
    }
    return false;
}

static const char *find_shared_part(struct arena *arena, const char *out_dir)
{
    char host[256] = "";
    struct placeholder placeholder = {'h', host};
    struct buffer path = {0};

    gethostname(host, sizeof host - 1);
    host[strcspn(host, ".")] = '\0';
    path_expand(out_dir_shared_part(span_of(out_dir)), &placeholder, 1, &path);
    return arena_take(arena, &path);
}

static void check_shared_mode(struct checks *checks, const struct settings *settings,
                              const char *path, const struct folder *folder)
{
    mode_t mode = folder->status.st_mode & 07777;
    /* The site may have made each user's folder, as under /home. */
    bool per_user = strstr(settings->out_dir, "%u") != NULL;

    if (settings->origin[SETTING_OUT_DIR] == ORIGIN_VARIABLE &&
        faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) != 0) {
        ADD_PROBLEM(checks, "%s: %s", path, strerror(errno));
        check_fix(checks, "set SNCCLD_OUT_DIR to a folder that you can write to");
    } else if (settings->origin[SETTING_OUT_DIR] != ORIGIN_VARIABLE && (mode & 03) != 03) {
        check_add(checks, per_user || (mode & S_IWGRP) ? CHECK_WARNING : CHECK_PROBLEM,
                  "%s has mode %04o, so not every user can %s in it", path, mode,
                  per_user ? "make a folder" : "write a log");
        check_fix(checks, "%schmod 1777 %s",
                  per_user ? "make each user's folder beforehand, or: " : "", path);
    } else if ((mode & S_IWOTH) && !(mode & S_ISVTX)) {
        ADD_WARNING(checks, "%s has mode %04o, so users can remove each other's logs", path, mode);
        check_fix(checks, "chmod 1777 %s", path);
    } else {
        ADD_OK(checks, "%s has mode %04o and %s free", path, mode, SIZE_TEXT(free_bytes(folder)));
    }
}

static void check_missing(struct checks *checks, const char *path, bool users_own)
{
    static const struct folder_rules rules = {.as_root = true, .dry_run = true};
    int folder = shared_folder_open(span_of(path), &rules);

    if (folder < 0 && errno == ENOTROOTS && !users_own) {
        ADD_WARNING(checks, "%s does not exist, and root will not make it: %s", path,
                    error_text(errno));
        check_fix(checks, "install -d -m 1777 %s", path);
    } else {
        ADD_OK(checks, "%s does not exist yet; the plugin makes it", path);
    }
    fd_close(&folder);
}

void check_out_dir(struct checks *checks, const struct settings *settings)
{
    static const struct folder_rules site_rules = {.make_from = SIZE_MAX};
    bool users_own = settings->origin[SETTING_OUT_DIR] == ORIGIN_VARIABLE;
    const char *path = find_shared_part(checks->arena, settings->out_dir);
    struct folder folder;

    checks->topic = "out-dir";
    if (!settings->out_file) {
        ADD_OK(checks, "not used, since out-file is off");
    } else if (path[0] != '/') {
        ADD_OK(checks, "%s is relative to each job's working directory", settings->out_dir);
    } else if (inspect(checks, path, users_own ? NULL : &site_rules, &folder)) {
        if (folder.exists)
            check_shared_mode(checks, settings, path, &folder);
        if (check_space(checks, path, &folder, &out_dir_floor) && !folder.exists)
            check_missing(checks, path, users_own);
        if (!users_own)
            check_logs(checks, path, folder.exists);
    }
}

static void check_cap(struct checks *checks, const struct settings *settings,
                      const struct folder *folder)
{
    const char *path = settings->spool_dir;
    uint64_t bytes = (uint64_t)folder->space.f_blocks * folder->space.f_frsize;

    if (folder_is_mount_point(path)) {
        ADD_OK(checks, "%s is capped at %s by a file system of its own", path, SIZE_TEXT(bytes));
    } else if (!span_equals(span_of(path), SPAN(DEFAULT_SPOOL_DIR))) {
        ADD_WARNING(checks, "%s is not capped, so a job can fill the file system that holds it",
                    path);
        check_fix(checks, "remove spool-dir from plugstack.conf, or mount a file system there");
    } else if (!folder->exists) {
        ADD_OK(checks, "%s does not exist yet; the plugin makes it, capped at %s", path,
               SIZE_TEXT(spool_cap_bytes(settings)));
    } else {
        ADD_OK(checks, "the plugin could not mount on %s, so the size of /dev caps it, at %s", path,
               SIZE_TEXT(bytes));
    }
}

void check_spool(struct checks *checks, const struct site *site)
{
    static const struct folder_rules spool_rules = {
        .make_from = SIZE_MAX, .as_root = true, .unswappable = true};
    const char *path = site->settings.spool_dir;
    struct span below;
    struct folder folder;

    checks->topic = "spool-dir";
    if (!inspect(checks, path, &spool_rules, &folder))
        return;
    check_cap(checks, &site->settings, &folder);
    if (folder.exists && (folder.status.st_uid || (folder.status.st_mode & 027) != 05)) {
        ADD_PROBLEM(checks, "%s must be root's, open to all and writable by no one else", path);
        check_fix(checks, "chown root:root %s && chmod 755 %s", path, path);
    }
    check_space(checks, path, &folder, &spool_floor);
    if (path_is_within(span_of(path), SPAN("/tmp"), &below) ||
        path_is_within(span_of(path), SPAN("/dev/shm"), &below)) {
        ADD_WARNING(checks,
                    "tasks cannot see %s where Slurm gives jobs a private /tmp and /dev/shm", path);
        check_fix(checks, "remove spool-dir from plugstack.conf");
    }
}

static void check_enroot_file(struct checks *checks, const char *folder, const char *name,
                              mode_t wanted)
{
    struct stat status;
    int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0) {
        ADD_PROBLEM(checks, "%s: %s, so the plugin cannot put %s there", folder, strerror(errno),
                    name);
        check_fix(checks, "install -d -m 755 %s", folder);
    } else if (fstatat(fd, name, &status, 0) != 0) {
        bool read_only = access(folder, W_OK) != 0 && errno == EROFS;

        check_add(checks, read_only ? CHECK_PROBLEM : CHECK_OK, "%s/%s is not there%s", folder,
                  name,
                  read_only ? ", and the folder is read-only"
                            : " yet; the plugin writes it at first use");
        if (read_only)
            check_fix(checks, "copy it from packaging/enroot/ in the plugin's source, with mode %o",
                      wanted);
    } else if (!S_ISREG(status.st_mode) || status.st_uid ||
               (status.st_mode & (wanted | 022)) != wanted) {
        ADD_PROBLEM(checks, "%s/%s is not root's file with mode %o, so containers may fail", folder,
                    name, wanted);
        check_fix(checks, "remove it; the plugin writes it again");
    } else {
        ADD_OK(checks, "%s/%s is in place", folder, name);
    }
    fd_close(&fd);
}

void check_enroot(struct checks *checks, const struct site *site)
{
    bool has_pyxis = false;

    checks->topic = "enroot";
    FOR_EACH (const struct site_plugin, plugin, site->plugins)
        has_pyxis |= site_plugin_is_pyxis(plugin);
    if (access(ENROOT_FOLDER, F_OK) == 0) {
        check_enroot_file(checks, ENROOT_MOUNTS_FOLDER, ENROOT_FSTAB_NAME, 0644);
        check_enroot_file(checks, ENROOT_HOOKS_FOLDER, ENROOT_HOOK_NAME, 0755);
    } else if (has_pyxis) {
        ADD_WARNING(checks, "Pyxis is listed, but there is no " ENROOT_FOLDER
                            ", so containers on this host would not see the spool");
        check_fix(checks, "on compute nodes, keep Enroot's configuration in " ENROOT_FOLDER
                          ", or link to it from there");
    } else {
        ADD_OK(checks, "not installed, so there is nothing to set up");
    }
}
