/* Watching and signalling processes through /proc and, from Linux 5.3, pidfds. */
#include "nccld/process.h"

#include "nccld/clock.h"
#include "nccld/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Older headers lack these. The numbers are the same on every architecture that we build for. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif

bool process_read(pid_t pid, const char *name, size_t limit, struct buffer *out)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    return fd_read_file(AT_FDCWD, path, limit, out);
}

struct span process_status_field(pid_t pid, struct span key, struct buffer *status)
{
    process_read(pid, "status", SIZE_MAX, status);

    struct span rest = span_skip(span_of(span_find(buffer_span(status), key)), key.size);
    return span_take_until(&rest, '\n');
}

struct span process_read_link(pid_t pid, const char *name, char out[PATH_MAX])
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);

    ssize_t size = readlink(path, out, PATH_MAX - 1);
    out[size < 0 ? 0 : size] = '\0';
    return span_of(out);
}

struct span process_own_file(int fd, char out[PATH_MAX])
{
    struct statx status;
    char link[32];

    /* With no sync, a file server that hangs is not asked. */
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0 ||
        !S_ISREG(status.stx_mode))
        return SPAN("");
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);

    ssize_t size = readlink(link, out, PATH_MAX - 1);
    if (size <= 0 || out[0] != '/')
        return SPAN("");
    out[size] = '\0';
    return (struct span){out, (size_t)size};
}

int64_t process_own_file_size(int fd)
{
    struct statx status;

    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE, &status) != 0)
        return 0;
    return (int64_t)status.stx_size;
}

int process_take_fd(pid_t pid, int fd)
{
    int process = (int)syscall(SYS_pidfd_open, pid, 0);
    int taken = (int)syscall(SYS_pidfd_getfd, process, fd, 0);

    fd_close(&process);
    return taken;
}

bool process_shares_file(pid_t pid, int fd, int own_fd)
{
    /* This is KCMP_FILE. */
    const int open_files = 0;

    return syscall(SYS_kcmp, pid, getpid(), open_files, fd, own_fd) == 0;
}

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_STARTED = 22,
    STAT_WCHAN = 35,
    STAT_EXIT_CODE = 52,
};

struct proc_stat {
    char state;
    uint64_t fields[STAT_EXIT_CODE + 1]; /* 0 for one that is negative or missing. */
};

/* False where /proc hides the process, as with hidepid. */
static bool read_stat(pid_t pid, struct proc_stat *stat)
{
    struct buffer text = {0};
    const char *name_end =
        process_read(pid, "stat", 1, &text) ? strrchr(buffer_text(&text), ')') : NULL;
    struct span fields = span_skip(span_of(name_end), 2);

    *stat = (struct proc_stat){0};
    if (fields.size)
        stat->state = fields.data[0];
    for (size_t index = STAT_STATE; index < COUNT_OF(stat->fields); index++) {
        struct span field = span_take_until(&fields, ' ');

        span_take_number(&field, &stat->fields[index]);
    }
    buffer_free(&text);
    return stat->state != 0;
}

struct process_id process_identify(pid_t pid)
{
    struct proc_stat stat;

    read_stat(pid, &stat);
    return (struct process_id){pid, stat.fields[STAT_STARTED]};
}

pid_t process_parent(pid_t pid)
{
    struct proc_stat stat;

    read_stat(pid, &stat);
    return (pid_t)stat.fields[STAT_PARENT];
}

static bool is_another(struct process_id process, const struct proc_stat *stat)
{
    return process.started && stat->fields[STAT_STARTED] != process.started;
}

static bool is_dead(const struct proc_stat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}

static bool gone_by_proc(struct process_id process)
{
    struct proc_stat stat;

    if (!read_stat(process.pid, &stat))
        return kill(process.pid, 0) != 0 && errno == ESRCH;
    return is_dead(&stat) || is_another(process, &stat);
}

int process_open(struct process_id process)
{
    int fd = (int)syscall(SYS_pidfd_open, process.pid, 0);
    struct proc_stat stat;

    if (read_stat(process.pid, &stat) && is_another(process, &stat))
        fd_close(&fd);
    return fd;
}

bool process_has_pending(pid_t pid, int signal)
{
    struct buffer status = {0};
    struct span mask = process_status_field(pid, SPAN("\nShdPnd:\t"), &status);
    bool has = mask.size && (strtoull(mask.data, NULL, 16) >> (signal - 1) & 1);

    buffer_free(&status);
    return has;
}

bool process_is_ending(struct process_id process)
{
    /* PF_EXITING and PF_SIGNALED in Linux. */
    const uint64_t ending = 0x4 | 0x400;
    struct proc_stat stat;

    return process_has_pending(process.pid, SIGKILL) || !read_stat(process.pid, &stat) ||
           is_another(process, &stat) || (stat.fields[STAT_FLAGS] & ending);
}

/* From Linux 6.15, a pidfd keeps the status of a process that has been reaped. */
static bool status_by_pidfd(int pidfd, int *wait_status)
{
    /* The kernel's struct pidfd_info, PIDFD_INFO_EXIT and PIDFD_GET_INFO. */
    const uint64_t exit_bit = 8;
    struct {
        uint64_t mask;
        uint32_t unused[13];
        int32_t exit_code;
    } info = {.mask = exit_bit};

    if (ioctl(pidfd, _IOWR(0xFF, 11, info), &info) != 0 || !(info.mask & exit_bit))
        return false;
    *wait_status = info.exit_code;
    return true;
}

bool process_exit_status(struct process_id process, int pidfd, int *wait_status)
{
    struct proc_stat stat;

    /* To one who may not know the status, Linux shows 0 for it, and for wchan too. */
    if (!read_stat(process.pid, &stat) || !is_dead(&stat) || is_another(process, &stat) ||
        !(stat.fields[STAT_EXIT_CODE] || stat.fields[STAT_WCHAN]))
        return status_by_pidfd(pidfd, wait_status);
    *wait_status = (int)stat.fields[STAT_EXIT_CODE];
    return true;
}

bool process_wait(struct process_id process, int timeout_ms)
{
    if (process.pid <= 0)
        return true;

    /* Opened first, so that the check of the start time below vouches for it. */
    struct pollfd ended = {(int)syscall(SYS_pidfd_open, process.pid, 0), POLLIN, 0};
    int64_t deadline = clock_steady_ms() + timeout_ms;
    bool gone = gone_by_proc(process);

    for (int64_t left = timeout_ms; !gone && left >= 0; left = deadline - clock_steady_ms() - 1) {
        if (ended.fd >= 0) {
            gone = poll(&ended, 1, (int)left) > 0;
        } else if (left > 0) {
            poll(NULL, 0, 1);
            gone = gone_by_proc(process);
        }
    }
    fd_close(&ended.fd);
    return gone;
}

bool process_alive(struct process_id process)
{
    return !process_wait(process, 0);
}

bool process_signal(struct process_id process, int signal)
{
    return process_alive(process) && kill(process.pid, signal) == 0;
}

static bool is_among(uint64_t fd, const int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fds[i] >= 0 && (uint64_t)fds[i] == fd)
            return true;
    return false;
}

void process_close_all_but(const int *kept, size_t count)
{
    DIR *open_fds = folder_list(AT_FDCWD, "/proc/self/fd");
    uint64_t fd;
    int null;

    if (!open_fds)
        _exit(EXIT_FAILURE);
    for (const char *name; (name = folder_next(open_fds));)
        if (span_to_number(span_of(name), &fd) && (int)fd != dirfd(open_fds) &&
            !is_among(fd, kept, count))
            close((int)fd);
    folder_close(open_fds);
    do
        null = open("/dev/null", O_RDWR);
    while (null >= 0 && null <= STDERR_FILENO);
    fd_close(&null);
}

bool process_is_traceable_after_setuid(void)
{
    int fd = open("/proc/sys/fs/suid_dumpable", O_RDONLY | O_CLOEXEC);
    char mode = '0';

    if (fd >= 0 && read(fd, &mode, 1) != 1)
        mode = '0';
    fd_close(&fd);
    return mode == '1';
}
