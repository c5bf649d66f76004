/* Whether a log's step may still be running, on this node or on another. */
#ifndef CLI_CLEAN_RUNNING_H
#define CLI_CLEAN_RUNNING_H

#include "analysis/sources/slurm/slurm.h"
#include "cli/site.h"
#include "nccld/log_name.h"

#include <sys/types.h>

enum liveness {
    LIVENESS_FINISHED,
    LIVENESS_UNKNOWN, /* Only Slurm could tell, and it did not. */
    LIVENESS_RUNNING,
};

/* Start from {.site = ...}. */
struct witnesses {
    const struct site *site;
    bool asked_slurm;
    bool slurm_answered;
    struct job_states queue;
};

/* Whether the plugin holds that step's spool on this node. */
bool spool_is_held(struct witnesses *witnesses, uid_t owner, const struct log_name *name);
/* By the live file of one node's log, which is `fd`, or -1 if it cannot be read. */
enum liveness judge_log(struct witnesses *witnesses, const struct log_name *name, int fd);

#endif
