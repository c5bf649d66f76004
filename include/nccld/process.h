/* Processes that need not be our children, or that someone else may reap. */
#ifndef NCCLD_PROCESS_H
#define NCCLD_PROCESS_H

#include "nccld/buffer.h"

#include <limits.h>
#include <sys/types.h>

/* The start time tells a process from a later one with its pid. */
struct process_id {
    pid_t pid;        /* 0: none. */
    uint64_t started; /* 0: unknown. */
};

struct process_id process_identify(pid_t pid);
/* 0 if it is unknown. */
pid_t process_parent(pid_t pid);
/* A zombie is not alive: it holds no descriptor and counts in no cgroup. */
bool process_alive(struct process_id process);
/* False if the process is gone. */
bool process_signal(struct process_id process, int signal);
/* True if it is gone, now or within the time. */
bool process_wait(struct process_id process, int timeout_ms);
/* A pidfd, which is readable once the process has ended, from Linux 5.3; or -1. */
int process_open(struct process_id process);
/* True if it is gone, or has been killed and has yet to go. */
bool process_is_ending(struct process_id process);
/* True if the signal was sent to the process, and waits to be delivered. */
bool process_has_pending(pid_t pid, int signal);
/* The wait status of one that has ended. `pidfd` may be -1. False if Linux does not tell. */
bool process_exit_status(struct process_id process, int pidfd, int *wait_status);
/* Appends /proc/PID/NAME. */
bool process_read(pid_t pid, const char *name, size_t limit, struct buffer *out);
/* Reads /proc/PID/status into `status`, and gives what follows `key` on its line. */
struct span process_status_field(pid_t pid, struct span key, struct buffer *status);
/* Where the link /proc/PID/NAME leads. This touches no other file system. Empty on failure. */
struct span process_read_link(pid_t pid, const char *name, char out[PATH_MAX]);
/* The path of the regular file that our own descriptor is, ended by NUL. Empty if it is none. */
struct span process_own_file(int fd, char out[PATH_MAX]);
/* Its size as far as this host knows, since a file server may hang. 0 on failure. */
int64_t process_own_file_size(int fd);
/* A descriptor that shares the open file of another process's, from Linux 5.6; or -1. */
int process_take_fd(pid_t pid, int fd);
/* True if its descriptor and ours come from the same call of open. */
bool process_shares_file(pid_t pid, int fd, int own_fd);

/* In a fork: closes all descriptors but these, or exits. /dev/null fills any gap in 0 to 2. */
void process_close_all_but(const int *kept, size_t count);

/* With fs.suid_dumpable=1, a user can trace a process as soon as it has taken that user's ids. */
bool process_is_traceable_after_setuid(void);

#endif
