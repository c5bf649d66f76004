/* The checks of the logs in the site's out-dir: who reads them, where, and what removes them. */
#include "check.h"

#include "nccld/fd.h"
#include "nccld/shared_folder.h"
#include "nccld/target.h"

#include <glob.h>
#include <grp.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Headers lack these. */
enum {
    ZFS_MAGIC = 0x2fc12fc1,
    XFS_MAGIC = 0x58465342,
};

static void check_readers(struct checks *checks, const char *path, int folder, bool exists,
                          bool on_nfs)
{
    struct stat status = {0};
    char number[16];
    gid_t gid = 0;

    fstat(folder, &status);
    if (exists && (status.st_mode & S_ISGID)) {
        gid = status.st_gid;
    } else if (exists && !shared_folder_group(folder, &gid)) {
        ADD_OK(checks, "a log can be read by its user and by root");
        return;
    }

    const struct group *group = getgrgid(gid);
    snprintf(number, sizeof number, "%u", (unsigned)gid);
    if (on_nfs && gid == 0) {
        ADD_WARNING(checks,
                    "a log can be read by its user and by root, but NFS may squash root, and no "
                    "group of administrators owns %s",
                    path);
        check_fix(checks, "as root on the server: install -d -m 3777 -g GROUP %s", path);
    } else {
        ADD_OK(checks, "a log can be read by its user, by root and by the group %s",
               group ? group->gr_name : number);
    }
}

/* Only types that are surely local, since each cluster file system has a number of its own. */
static bool is_local(const struct statfs *space)
{
    static const uint32_t types[] = {
        EXT4_SUPER_MAGIC, XFS_MAGIC,   BTRFS_SUPER_MAGIC,     F2FS_SUPER_MAGIC,
        TMPFS_MAGIC,      RAMFS_MAGIC, OVERLAYFS_SUPER_MAGIC, ZFS_MAGIC,
    };

    for (size_t i = 0; i < COUNT_OF(types); i++)
        if ((uint32_t)space->f_type == types[i])
            return true;
    return false;
}

static void check_place(struct checks *checks, const char *path, const struct statfs *space)
{
    if (!is_local(space))
        return;
    ADD_WARNING(checks,
                "%s is on this host's own disk, so unless the nodes mount it, logs must be fetched "
                "with nccld gather, and a dead node's are lost",
                path);
    check_fix(checks, "set out-dir to a folder on a file system that all nodes share");
}

/* The first file among the patterns that has a line with both texts, or NULL. */
static const char *find_file_with(struct arena *arena, const char *patterns, const char *first,
                                  const char *second)
{
    struct list paths = find_paths(arena, patterns, GLOB_BRACE);

    FOR_EACH (const char, path, paths)
        if (file_has_line_with(arena, path, first, second))
            return path;
    return NULL;
}

static void check_cleaning(struct checks *checks, const char *path)
{
    const char *timers = "/etc/systemd/system/*.wants/nccld-clean.timer";
    const char *tables = "{/etc/crontab,/etc/cron.*/*,/var/spool/cron/{root,crontabs/root}}";
    const char *cleaner = find_file_with(checks->arena, timers, "[Timer]", "");

    if (!cleaner)
        cleaner = find_file_with(checks->arena, tables, "nccld", " clean");
    if (cleaner) {
        ADD_OK(checks, "old logs are removed, by %s", cleaner);
    } else {
        ADD_WARNING(checks, "nothing on this host removes old logs from %s", path);
        check_fix(checks, "on each node, or on one host if the folder is shared: systemctl enable "
                          "--now nccld-clean.timer");
    }
}

void check_logs(struct checks *checks, const char *path, bool exists)
{
    struct statfs space = {0};
    int folder = open_nearest_folder(path);

    checks->topic = "logs";
    fstatfs(folder, &space);
    check_readers(checks, path, folder, exists, space.f_type == NFS_SUPER_MAGIC);
    check_place(checks, path, &space);
    check_cleaning(checks, path);
    fd_close(&folder);
}
