/* Whether the plugin will get to read the kernel's log. It says nothing where it does not. */
#include "check.h"

#include "nccld/fd.h"
#include "nccld/process.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Only the first user namespace maps every id, and only its root may read a restricted log. */
static bool root_has_more_rights(struct arena *arena)
{
    return geteuid() != 0 &&
           span_find(read_small_file(arena, "/proc/self/uid_map", 1), SPAN(" 4294967295"));
}

void check_kernel_log(struct checks *checks, const struct settings *settings)
{
    checks->topic = "kernel-log";
    if (!settings->kernel_log)
        return;
    if (process_is_traceable_after_setuid()) {
        ADD_WARNING(
            checks,
            "fs.suid_dumpable is 1, so the kernel's log is not read: a job could get at it");
        check_fix(checks, "set fs.suid_dumpable to 0 or 2");
        return;
    }

    int fd = open(KERNEL_LOG_PATH, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
    int error = errno;
    if (fd >= 0) {
        ADD_OK(checks, KERNEL_LOG_PATH " can be read");
    } else if ((error == EPERM || error == EACCES) && root_has_more_rights(checks->arena)) {
        ADD_OK(checks,
               KERNEL_LOG_PATH " is closed to you; run this as root to see if the plugin can "
                               "read it");
    } else {
        ADD_WARNING(checks,
                    "the kernel's log is closed (" KERNEL_LOG_PATH
                    ": %s), so Xids and OOM kills are not recorded",
                    strerror(error));
        check_fix(checks, "give slurmd " KERNEL_LOG_PATH " and CAP_SYSLOG in the host's user "
                          "namespace, or set kernel-log=false");
    }
    fd_close(&fd);
}
