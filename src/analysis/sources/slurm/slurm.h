/*
 * What Slurm says of a job. nccld links no Slurm library, and each question has a time limit.
 *
 *   commands.c     runs Slurm's commands
 *   job_state.c    how jobs went, and where their output is
 *   attempts.c     ties that to what the logs say
 *   job_output.c   finds a job's stdout and stderr, and adds them to the job
 */
#ifndef ANALYSIS_SOURCES_SLURM_SLURM_H
#define ANALYSIS_SOURCES_SLURM_SLURM_H

#include "analysis/model/evidence.h"
#include "analysis/model/job.h"
#include "analysis/sources/load.h"
#include "nccld/arena.h"
#include "nccld/containers.h"

/* As many ids as one question may hold. */
#define JOBS_AT_ONCE 1000

/* A requeue begins another attempt at a job. Times are NO_TIME until they have come. */
struct attempt {
    const char *state;       /* "TIMEOUT" */
    const char *failed_node; /* Empty unless Slurm names one. */
    const char *partition, *nodes;
    int64_t gid;       /* -1 unless squeue has the attempt. */
    int64_t exit_code; /* 0 if it is unknown. */
    int64_t submit_ms, start_ms, end_ms;
    struct evidence evidence;
};

/* The latest job that has had this id. */
struct job_state {
    int64_t id, uid;
    const char *label; /* As people see it: 42, 40_2, 41+1, or 40_[3-9] for tasks that wait. */
    struct list attempts;
    size_t requeue_count; /* Without accounting, Slurm tells only of the last attempt. */
    bool has_logs;        /* For the caller to set. */

    /* Set by job_state_ask_for_output, where Slurm knows them. */
    const char *outputs[2], *work_dir;
    int64_t output_starts[2]; /* The bytes before are earlier runs'. Only the plugin knows. */
};

/* Start from {0}. */
struct job_states {
    struct arena arena;
    struct table by_id;
};

/*
 * `jobs` is a label, or ids between commas. The id of an array or a heterogeneous job stands for
 * all its jobs. Returns the states that Slurm knows.
 */
struct list job_states_ask(struct job_states *states, const char *jobs);
/* The same for every job that slurmctld still has. False if it did not say. */
bool job_states_ask_queue(struct job_states *states);
/* Takes the answer of `command`, which is "sacct" or "squeue", and adds its states to `found`. */
void job_states_add_rows(struct job_states *states, struct span rows, const char *command,
                         struct list *found);
/* For one that Slurm was not asked about. */
void job_states_add(struct job_states *states, struct job_state *state);
/* NULL unless an earlier question has found it. */
struct job_state *job_states_find(const struct job_states *states, int64_t id);
void job_state_ask_for_output(struct job_states *states, struct job_state *state);
struct attempt *job_state_last_attempt(const struct job_state *state);
/* False also for a state that we do not know, which may be a live one. */
bool job_state_is_final(const struct job_state *state);

/* NULL with no answer. It waits a few seconds, and for a silent Slurm only once. */
const char *slurm_ask(struct arena *arena, const char *const argv[]);
/* For a command that cannot do without the answers. */
void slurm_wait_longer(void);
/* Why slurm_ask could not reach slurmctld, or slurmdbd. NULL if it could, or never tried. */
const char *slurm_controller_problem(void);
const char *slurm_accounting_problem(void);

/* The site's out-dir, for a host that has no plugstack.conf. Empty if srun does not say. */
struct span slurm_ask_out_dir(struct arena *arena);
/* This host's release, as major << 8 | minor. If it is unknown: 0, and the reason in `problem`. */
uint32_t slurm_ask_release(struct buffer *problem);

/* Inside an allocation, its variables would tie srun to it. */
void slurm_leave_allocation(void);

/* Slurm reuses ids, and logs may come from another cluster. */
bool is_state_of(const struct job_state *state, const struct job *job);
/* The logs are of a job that had this id before the one that Slurm knows. */
bool is_later_than_logs(const struct job_state *state, const struct job *job);
/* Gives the end of each attempt to the steps that it ended. */
void add_attempts(struct job *job, const struct job_state *state);

/*
 * Reads those that `output` records name, Slurm's default beside the logs, and those that Slurm
 * names. `files` are the job's. `state` is NULL if Slurm does not know the job.
 */
void add_job_output(struct job *job, const struct target_file *files, size_t count,
                    const struct job_state *state);

#endif
