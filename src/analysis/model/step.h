/*
 * What the input says of one attempt at one step, or of text that does not say which step it is
 * from. Sources fill it in, job.c settles it, and rules only read it. Numbers are -1 where unknown.
 */
#ifndef ANALYSIS_MODEL_STEP_H
#define ANALYSIS_MODEL_STEP_H

#include "communicator.h"
#include "complaint.h"
#include "host.h"
#include "nccld/level.h"
#include "process.h"

enum outcome {
    OUTCOME_UNRECORDED,
    OUTCOME_RUNNING, /* No task has failed so far. */
    OUTCOME_SUCCEEDED,
    OUTCOME_FAILED,
};

enum slurm_reason {
    REASON_NONE,
    REASON_CANCELLED,
    REASON_TIME_LIMIT,
    REASON_PREEMPTED,
    REASON_REQUEUED,
    REASON_NODE_FAILURE,
};

/* What a `step` record says, beyond which step it is. */
struct step_header {
    const char *user, *name;
    int64_t array_job, array_task, het_job, het_offset;
    int64_t uid, task_count;
    int64_t start_ms;
};

struct step {
    struct arena *arena;
    struct table table;
    int64_t job, id, restart; /* `id` is as in log_name.h. */
    const char *file_name;    /* Of text that is known to be one job's, but not which job's. */
    const char *slurm_state;  /* Of its attempt, or NULL. */
    int64_t slurm_end_ms;     /* Of that attempt. Not above 0 if it is unknown. */
    bool has_records;
    struct step_header header;
    enum level level;
    bool uses_conf_file; /* NCCL was set up through NCCL_CONF_FILE, which it reads from 2.23 on. */
    struct list node_lists; /* Of spans: one for each component of the step. */
    int64_t end_ms;         /* The last `end` of its logs. */
    bool has_script_ranks;  /* Some of its ranks logged in the batch step. */
    /* Of a batch step: the one that has its ranks, or its failure. */
    const struct step *judged_with;
    bool is_one_of_several;  /* The job has other steps. */
    bool was_followed;       /* A later step began once it had ended. */
    bool was_passed_over;    /* The script went on, and did not end because of it. */
    bool precedes_good_step; /* A later step ran NCCL and succeeded, as a retry does. */
    bool is_rest_of_job;     /* It stands for the output that no step with a log accounts for. */
    bool ran_nccl_without_success; /* So far. Set as the output is joined. */
    bool is_mixture;               /* It stands for the words of steps that wrote side by side. */
    bool shares_array_output;      /* Slurm gave every task of its array the same file. */
    bool partly_read;
    int64_t output_ms; /* When the job's output was last written, or 0. */
    /* By a file's path, and by its last name for a copy: its size as the step's srun began. */
    struct table output_starts;

    struct list hosts, processes, tasks;
    struct list communicators, unknown_warnings, variables, events, remarks;
    uint64_t complaint_count;
    struct table aliases, outsiders; /* Hosts, by the names and addresses that lines use. */
    bool thinned;                    /* Lines are missing, and we cannot tell whose. */
    bool spans_nodes;                /* A line says that it does. */
    bool one_node;  /* A line says so of a communicator, or all ranks are on one. */
    bool connected; /* A communicator was completed or used. */
    bool has_calls, has_warnings, has_closes;
    bool counts_calls;     /* It has `calls` records. */
    bool has_cut_evidence; /* A collector met a limit. */
    bool has_missed_ends;  /* It was the one of the processes' ends. */
    struct evidence echo;  /* The first line of that role. */
    struct evidence abort; /* The first `Abort COMPLETE`. */

    /* Once it is settled. */
    int64_t now_ms;
    enum outcome outcome;
    enum slurm_reason slurm_reason; /* Why Slurm ended it, if it says so. */
    bool has_output;                /* We have lines that the program printed. */
    size_t logged_count, listed_count, ended_count;
    size_t fleet_size;  /* Hosts that are logged or listed. */
    struct list deaths; /* Endings that are failures: earliest first, then those with no time. */
    struct list restarted_deaths; /* The same, of workers whose ranks were started again. */
    struct list main_complaints;  /* Earliest first. */
    struct table ranks;           /* Processes by their global rank. */
    int64_t rank_count;           /* The least that it can have had. */
    bool tasks_are_ranks;
    bool has_all_ranks; /* The logs hold every rank of the communicator that has them all. */
    const struct event **first_events; /* By type. */

    struct moment trouble; /* If it failed: its first death or abort. */
    bool is_suspended;     /* Now, or as it was ended. Its ranks then wait for nobody. */
    bool hides_aborts;     /* Its NCCL logs none. */
    int64_t stall_ms;      /* How long NCCL stood still before the first trouble, or until now. */
};

/* Each is NULL if there is none. */
struct host *step_find_host(const struct step *step, struct span name);
struct process *host_find_process(const struct host *host, int64_t pid);
/* Each of these makes what does not exist yet. */
struct host *step_host(struct step *step, struct span name);
/* For the lines that name no host. */
struct host *step_nameless_host(struct step *step);
struct process *step_process(struct step *step, struct host *host, int64_t pid, int64_t task);
struct task *step_task(struct step *step, struct host *host, int64_t number);
/* Does nothing if the process has a task already, or the number is unknown. */
void step_give_task(struct step *step, struct process *process, int64_t number);
/* A host that is none of the step's, and a process that is not among its host's. */
struct host *host_new(const struct step *step, struct span name);
struct process *process_new(struct step *step, struct host *host, int64_t pid);
/* A record says when it began. */
bool step_has_start(const struct step *step);
/* `processes` cannot tell, since lines of the job's output add to it too. */
bool step_ran_nccl(const struct step *step);

/* That number is an srun's. */
bool is_launched_step(int64_t id);
/* A batch step in which no rank logged. */
bool is_bare_script(const struct step *step);
/* A batch step whose ranks, or whose failure, are all judged with another step. */
bool is_part_of_another(const struct step *step);

/* addresses.c. An alias that two hosts claim belongs to neither. */
void step_add_alias(struct step *step, struct host *host, struct span alias);
/* NULL if no host, or several, go by that name. */
const struct host *step_find_alias(const struct step *step, struct span alias);
/* The host that `reporter` means by a peer's name or address. It may be outside the step. */
struct host *step_resolve(struct step *step, struct host *reporter, struct span peer);

/* ranks.c */
void ranks_settle(struct step *step);
void step_give_rank(struct step *step, struct process *process, int64_t rank);
/* NULL if no process is known to have that global rank. */
struct process *step_find_rank(const struct step *step, int64_t rank);
/* A later process has its rank, as when torchrun restarts its workers. */
bool was_restarted(const struct step *step, const struct process *process);
/* -1 unless the task is one rank. */
int64_t task_rank(const struct step *step, const struct task *task);

/* clocks.c */
void clocks_settle(struct step *step);
/* By the step's common clock; NO_TIME stays. */
int64_t moment_ms(struct moment moment);
/* The least by which `late` follows `early`, given the doubt in their clocks. Both need a time. */
int64_t least_gap_ms(struct moment early, struct moment late);
/* False if either has no time. */
bool is_later_by(struct moment early, struct moment late, int64_t gap_ms);
/* False also if they are too close to tell. */
bool surely_before(struct moment early, struct moment late);
/* For sorting: those with no time come last. */
int64_t moment_order(struct moment moment);

/* endings.c. `status` is a code, or minus a signal. */
struct ending *ending_new(struct step *step, int64_t status, struct moment time,
                          struct evidence evidence);
void endings_settle(struct step *step);
/* When the first death was; its time is NO_TIME if that is not known. */
struct moment step_first_death(const struct step *step);
/* NULL if there was none on that host. */
const struct ending *first_death_on(const struct step *step, const struct host *host);
/* The first death, if it is a cancellation and has a time; else NULL. */
const struct ending *step_cancellation(const struct step *step);
bool is_after_cancellation(const struct step *step, struct moment time);
/* The earliest failure of a whole task that has a time, or NULL. */
const struct ending *step_failed_task(const struct step *step);

/* coverage.c */
void coverage_settle(struct step *step);
/* None of the host's lines is known to be missing. */
bool has_all_lines(const struct step *step, const struct host *host);
/* Its log would show anything that happened there before then. */
bool is_seen_until(const struct host *host, struct moment time);
/* Every host but that one, which may be NULL, has a whole log, or is known to need none. */
bool are_others_whole(const struct step *step, const struct host *host);
/* The hosts of the step that may have a log which we lack. */
struct list find_missing_hosts(const struct step *step);

/* activity.c */
void activity_settle(struct step *step);
/* By its final spell. */
bool is_in_spell(const struct process *process, enum spell_state state);
/* The time from that moment until now, or until the trouble of a step that has ended. */
int64_t time_since(const struct step *step, struct moment moment);
/* For how long the job had by then printed nothing; INT64_MAX if nothing tells. */
int64_t find_silence_ms(const struct step *step);

/* call_summaries.c */
void call_summaries_settle(struct step *step);

/* progress.c */
void progress_settle(struct step *step);
/* Finds how long NCCL stood still. The complaints must be settled. */
void stall_settle(struct step *step);
/* In some communicator it has made fewer calls than another rank. */
bool has_fewer_calls(const struct process *process);
/* The program chose it, late enough to have been waiting for a call. */
bool may_have_given_up(const struct ending *ending);
/* The lines show that it did, so the ending says nothing against its host. */
bool has_given_up(const struct step *step, const struct ending *ending);
/* NCCL stood still for too long to be at work. */
bool is_stalled(const struct step *step);

/* A real host of the step: not one that a line merely names, nor the nameless one. */
bool is_in_fleet(const struct host *host);
/* Its log has an `end`, or the exits of all its tasks. */
bool host_is_over(const struct host *host);
/* Whether Slurm gives its attempt that state. */
bool slurm_says(const struct step *step, const char *state);
/* By its records, or by Slurm's word on its job. */
bool is_known_to_have_succeeded(const struct step *step);
/* Its ranks were at work, but nothing logged or counted their calls. */
bool lacks_calls(const struct step *step);
bool uses_sockets(const struct host *host);
/* Each is true only if the logs say so. */
bool is_on_one_node(const struct step *step);
bool is_on_many_nodes(const struct step *step);
/* A fault that most hosts have is none of theirs. */
bool are_few(const struct step *step, size_t host_count);
/* Nor is one that most ranks have. */
bool stand_out(const struct step *step, const struct list *processes);

#endif
