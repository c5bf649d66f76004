/*
 * What `nccld report` says of a period, as data. The map of this folder:
 *
 *   period.c       judges each job, and keeps only what the report needs
 *   suspects.c     which hosts keep breaking jobs
 *   chance.c       whether unexplained failures follow a host by more than chance
 *   following.c    whether one kind of error follows a host across users
 *   exclude.c      the suspects alone, for sbatch
 *   step_list.c    the rows of `nccld ls`
 *
 * Every text here but a host's name may hold bytes from a log: make it printable before showing it.
 */
#ifndef ANALYSIS_SURVEY_PERIOD_H
#define ANALYSIS_SURVEY_PERIOD_H

#include "analysis/analysis.h"
#include "analysis/model/thresholds.h"
#include "analysis/report/diagnosis.h"

struct period_user {
    const char *name;
    size_t index;     /* In the period's list. */
    size_t new_hosts; /* Those that no earlier log had named. */
};

/* All steps and attempts of one job count as one, so requeues add nothing. */
struct period_job {
    int64_t id;
    const char *label; /* As Slurm shows it, such as 42 or 40_2. */
    struct period_user *user;
    int64_t time_ms; /* Of its last sign of life. */
    size_t host_count;
    bool is_over;
    int set_aside;                        /* For so many suspects among its hosts. */
    bool is_unexplained;                  /* It failed, and nothing says why. */
    const struct period_host *named_host; /* The only host that its first cause names, or NULL. */
    enum kind named_kind;
    double chance; /* That a job of its user and size would do so. */
};

/* A job as it went on one host. */
struct visit {
    const struct period_host *host;
    struct period_job *job;
    bool failed;
    bool is_unexplained;      /* That failure may be this host's doing. */
    bool blamed;              /* A finding of the class `hardware` names the host. */
    int64_t start_ms, end_ms; /* Of the last step in which one does. */
};

enum suspicion {
    SUSPICION_NONE,
    SUSPICION_LOOK, /* It is worth a look, but that is too little to exclude it. */
    SUSPICION_SUSPECT,
};

struct period_host {
    const char *name; /* Slurm's. */
    struct list visits;
    /* As a mask: of the hardware and setup findings that name it, and an error that follows it. */
    uint64_t kinds;

    /* Once the period is concluded. */
    size_t failed, blamed;
    enum suspicion suspicion;
    const char *reason; /* NULL with no suspicion. */
    struct list held;   /* The jobs that the reason is about. */
    size_t user_count;  /* Of those jobs. */
};

/* A step that failed, with its first finding. */
struct failure {
    const struct period_job *job;
    const char *title;     /* "42.0" */
    int64_t step, restart; /* `step` is -1 for a failure outside the steps that have logs. */
    int64_t time_ms;
    const struct finding *finding;
};

/* The failures of one class and kind. */
struct cause {
    enum fault_class class;
    enum kind kind;
    size_t count;
    struct list users;
};

/* Start from {0}, and set the first four. */
struct period {
    int64_t since_ms, now_ms;
    bool is_whole_week; /* No option has chosen other jobs than the timer's report has. */
    const char *user;   /* The only one whose jobs count, or NULL. */

    struct arena arena;
    struct table table;
    size_t step_count;
    size_t unread_count; /* Jobs whose logs are closed to us, or could not be read. */
    bool has_closed_logs;
    struct list unasked; /* What Slurm could not be asked, and why: a sentence each. */
    struct list jobs, users;
    /* Concluding sorts these: the latest, the commonest and the most suspect first. */
    struct list failures, causes, hosts;
    struct list hangs; /* Like the failures, of steps that still run. */
};

/* Adds the analysis's present job. */
void period_add_job(struct period *period, struct analysis *analysis);
void period_conclude(struct period *period);

/* suspects.c */
void find_suspects(struct period *period);

/* following.c: the kind of error that names the host too often for chance, or KIND_COUNT. */
enum kind find_following_error(const struct period *period, const struct period_host *host);
bool is_named_for(const struct visit *visit, enum kind kind);

/* chance.c. A job says something of its hosts once it is over, unless one of them is a suspect. */
bool job_counts(const struct period_job *job);
/* Sets each job's `chance`. */
void estimate_chances(struct period *period);
/* How strongly unexplained failures follow the host, as the logarithm of a likelihood ratio. */
double weigh_failures(const struct period *period, const struct period_host *host);

/* exclude.c: the suspects as a host list, which is empty if there are none. */
const char *list_suspects(struct period *period);

#endif
