/* Three witnesses: the spool's lock, the log's `end` record, and Slurm's queue. */
#include "running.h"

#include "analysis/sources/slurm/slurm.h"
#include "nccld/fd.h"
#include "nccld/reader.h"
#include "nccld/record.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

static bool is_locked(int parent, const char *name)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    bool locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;

    fd_close(&fd);
    return locked;
}

bool spool_is_held(struct witnesses *witnesses, uid_t owner, const struct log_name *name)
{
    struct arena *arena = &witnesses->queue.arena;
    /* The spool has Slurm's name for the node, which need not be the host's. */
    const char *ending =
        arena_printf(arena, ".%" PRIu32 ".%s", name->job, LOG_STEP_TEXT(name->step));
    DIR *spools = folder_list(
        AT_FDCWD, arena_printf(arena, "%s/%u", witnesses->site->settings.spool_dir, owner));
    bool held = false;

    for (const char *spool; !held && (spool = folder_next(spools));)
        held = span_ends_with(span_of(spool), span_of(ending)) && is_locked(dirfd(spools), spool);
    folder_close(spools);
    return held;
}

static bool begins_with_header(int fd)
{
    static const char header[] = RECORD_MARK " step ";
    char start[sizeof header - 1];

    return pread(fd, start, sizeof start, 0) == sizeof start &&
           span_equals((struct span){start, sizeof start}, span_of(header));
}

enum liveness judge_log(struct witnesses *witnesses, const struct log_name *name, int fd)
{
    if (reader_is_ended_log(fd))
        return LIVENESS_FINISHED;
    if (!witnesses->asked_slurm) {
        slurm_wait_longer();
        witnesses->slurm_answered = job_states_ask_queue(&witnesses->queue);
        witnesses->asked_slurm = true;
    }

    const struct job_state *state = job_states_find(&witnesses->queue, name->job);
    if (state && !job_state_is_final(state))
        return LIVENESS_RUNNING;
    if (witnesses->slurm_answered)
        return LIVENESS_FINISHED;
    /* A log with no records never gets an `end`, and away from a cluster it is a copy. */
    if (!witnesses->site->slurm_conf[0] && fd >= 0 && !begins_with_header(fd))
        return LIVENESS_FINISHED;
    return LIVENESS_UNKNOWN;
}
