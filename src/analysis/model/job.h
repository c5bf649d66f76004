/*
 * The one picture of a job, which every command reads. The map of this folder:
 *
 *   job.c, step.c    its steps; their hosts, tasks and processes
 *   addresses.c      which host a peer's name or address is
 *   ranks.c          which process a global rank is
 *   clocks.c         the order of events across hosts
 *   endings.c        how each task and worker ended, and the step
 *   progress.c       which ranks are behind, and how long the step stood still
 *   activity.c       which ranks slept, and which were busy
 *   last_words.c     why each process says that it failed
 *   remark.c         the same, in wordings that no source knows
 *   coverage.c       how complete each host's evidence is
 *   complaint.c      NCCL's warnings, and each process's first that counts
 *   communicator.c   NCCL's communicators and calls
 *   call_summaries.c the same from `calls` records
 *   event.c          what other programs said
 *   subjects.c       which process each event is about, and joining.c which step
 *   place.c          which steps had begun when a line was written
 *   dates.c          which step ran at the time of a kernel's line
 *   mixing.c         which steps' lines cannot be told apart
 *   script.c         which step's failure the script passes on
 *   environment.c    each process's variables, and who differs
 */
#ifndef ANALYSIS_MODEL_JOB_H
#define ANALYSIS_MODEL_JOB_H

#include "step.h"

#include <sys/stat.h>

/* A path that an `output` record gives. Anyone can forge a record, but not its file's owner. */
struct recorded_output {
    const char *path;
    int64_t log_owner;
    int64_t start; /* Its size before the first srun wrote to it. -1 if Slurm opened it. */
};

/* A file that was read, and how to read it again. With no path, job_free closes `fd`. */
struct job_file {
    const char *label;
    const char *path; /* NULL for the output that was found, which only `fd` may lead to. */
    int fd;
    struct stat status;
};

/* The files that are read together. One stream may hold several jobs' logs, and so may this. */
struct job {
    struct arena arena;
    struct arena scratch; /* For a source that must give memory back while it reads. */
    struct table table;
    int64_t id;           /* Or -1. */
    const char *label;    /* As Slurm shows it, such as 42 or 40_2. NULL with no id. */
    int64_t last_restart; /* Of the last attempt that Slurm says has begun. */
    struct list steps;
    struct list earlier_steps;  /* Those of earlier jobs with the same id. */
    const char *left_out;       /* What is of another job, in words; or NULL. */
    struct list events;         /* Those that belong to no step yet, in the order read. */
    struct list outputs;        /* Of struct recorded_output. */
    struct table output_starts; /* As in a step, but a list of all the steps' sizes. */
    struct list other_sources;  /* What was read beside its logs, in words. */
    struct list files;          /* Of struct job_file. */
    size_t spare_descriptors;   /* So many more of its outputs may stay open until it is freed. */
    const char *slurm_state;    /* Or NULL. */
    int64_t output_ms;          /* When its output was last written, or 0. */
    uint64_t event_count;
    uint64_t untimely_count; /* Events left out, since they are dated outside its steps. */
    bool has_logs, has_read_errors;
    bool has_sure_output;        /* `output_ms` is not just that of some file that was named. */
    bool has_records;            /* The plugin was on. */
    bool tells_of_unread_output; /* A command that reads many jobs does not. */
    bool has_lost_events;        /* There were too many to keep. */
    bool has_doubtful_failure;   /* One in its output was left out, as perhaps another job's. */
    bool is_one_step;            /* Only one of its steps was asked for. */
    bool has_unread_logs;        /* They are closed to us, or too long to read for their endings. */
};

/* If memory runs out, the model says so and exits with status 2. */
struct job *job_new(void);
void job_free(struct job *job);

/* Other files count only until one `is_sure` to be the job's output. */
void job_date_output(struct job *job, int64_t written_ms, bool is_sure);

/* Makes it if it does not exist. Slurm reuses job ids, and `reuse` counts how often. */
struct step *job_step(struct job *job, int64_t id, int64_t step, int64_t restart, int64_t reuse);
/* The step with no number that stands for an attempt before the last. */
struct step *job_earlier_attempt(struct job *job, int64_t id, int64_t restart);
/* Of the steps that have records, the one that began last; NULL if none has any. */
struct step *job_last_attempt(const struct job *job);
/* Each name in its host list uses up one of `allowance`. With none left, the answer is true. */
bool step_lists_node(struct step *step, struct span node, int64_t *allowance);
/* The step that ran on other nodes while the batch script's own rank began, or NULL. */
struct step *job_find_launched_step(const struct job *job, const struct step *batch,
                                    const struct host *host, int64_t time_ms);

/* joining.c: gives each event of the job's output to the step that it is about. */
void job_join_events(struct job *job, const struct step *last_good);
/* dates.c: gives a kernel's line to the step that ran at its time. False if it has no time. */
bool job_add_by_time(struct job *job, struct event *event);
/* mixing.c: takes the words from steps whose lines cannot be told apart. */
void job_set_aside_mixed_words(struct job *job);
bool steps_overlap(const struct step *left, const struct step *right);
/* script.c: does all that, and finds which steps the script went on after. */
void job_join_output(struct job *job);
/* By its records alone, and before it is settled: it is over, and nothing in it failed. */
bool step_has_succeeded(const struct step *step);

/* The latest time in its records, or NO_TIME. */
int64_t step_last_ms(const struct step *step);

/* Works out all that the rules ask. `now_ms` tells how long the step has been quiet. */
void step_settle(struct step *step, int64_t now_ms);
/* Frees all that the step holds, so that a job of many steps is never settled all at once. */
void step_free(struct step *step);

#endif
