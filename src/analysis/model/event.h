/* What programs other than NCCL said. A source knows their words, and leaves blame to the rules. */
#ifndef ANALYSIS_MODEL_EVENT_H
#define ANALYSIS_MODEL_EVENT_H

#include "nccld/kernel_event.h"
#include "step.h"

enum event_type {
    /* These two have a `signature`, and become complaints. */
    EVENT_NCCL_QUOTE, /* A program repeats NCCL's last warning. */
    EVENT_GPU_ERROR,  /* CUDA or ROCm failed in the program's own call. */

    EVENT_FAULT,          /* Its `signature` says which. `text` is the exception's type, if any. */
    EVENT_EXCEPTION,      /* `text` is its type. */
    EVENT_NCCL_ERROR,     /* A call to NCCL failed, and the line does not say why. */
    EVENT_MISMATCH,       /* The program saw that ranks made different calls. */
    EVENT_TIMEOUT,        /* A rank gave up on a collective: `sequence`, and the call as `text`. */
    EVENT_LOST_PEER,      /* A rank lost a peer or the store. `text` is as for a fault. */
    EVENT_STORE_ABSENT,   /* Nothing answered at the rendezvous host `text`. */
    EVENT_STORE_TIMEOUT,  /* A rank or launcher waited in vain for the others at the store. */
    EVENT_STORE_UNUSABLE, /* The store could not be started. */
    EVENT_LAST_OWN_WORD = EVENT_STORE_UNUSABLE,

    EVENT_PROGRESS, /* A rank's calls begun (`sequence`) and `completed`, in the group `text`. */
    EVENT_UNEVEN_CALLS, /* A communicator's ranks have made different numbers of calls. */
    EVENT_BEHIND,       /* Another says that this rank has not joined a call. */
    EVENT_UNRESPONSIVE, /* Another says that this process does not answer. */

    EVENT_WORKER_EXIT, /* A launcher's worker ended with `code` or `signal`. */
    EVENT_FORCED_KILL, /* A launcher had to kill a worker that outlived SIGTERM. */
    EVENT_TASK_EXIT,   /* srun says that a task ended with `code` or `signal`. */
    EVENT_SIGNALLED,   /* The step is being ended, so what follows is a consequence. */
    EVENT_SLURM_END,   /* Slurm ended the job or step, for `reason`. */
    EVENT_JOB_FAILED,  /* Slurm's state for the job is a failure, with no reason. */
    EVENT_OUT_OF_MEMORY,
    EVENT_UNKILLABLE,
    EVENT_LOG_LOST, /* The plugin says that it could not write all of the host's log. */
    EVENT_KERNEL,
    EVENT_REMARKS, /* The `remarks` that came before this place in the output. */
    EVENT_VERDICT, /* Our own answer ends here the output of the job whose label is `text`. */
    EVENT_TYPE_COUNT,
};

/* Whom a line is about, as far as it says. Start from `nobody`. */
struct subject {
    struct span host;
    int64_t rank, local_rank, task, pid;
};

extern const struct subject nobody;

/* Numbers that a type does not use are zero. */
struct event {
    enum event_type type;
    struct subject subject;
    struct span text;
    int64_t code, signal;
    int64_t sequence, completed;
    enum slurm_reason reason;
    struct kernel_event kernel;
    bool is_in_file_system; /* A hung task is, by its call trace. */
    bool may_be_earlier;    /* A kernel's line that may be from before the step. */
    const struct signature *signature;
    struct list remarks;
    struct span adapter;    /* Of a quote, whose `text` is the peer that it names. */
    bool is_fatal;          /* An exception that is known to have ended its process. */
    bool may_be_echo;       /* An exception that a broken connection can cause. */
    enum kind topic;        /* What the words of such an exception suggest. */
    bool is_warning;        /* Its line says that it is one, or that the program tries again. */
    bool is_superseded;     /* Another exception was raised while it was handled. */
    bool is_amid_traceback; /* A report of srun's that came before the last words of its task. */
    bool is_of_job;         /* It is about the whole job, and not one step. */
    uint64_t first_line;    /* Of its traceback, or 0. */
    int64_t job, step;      /* As the line names them; `job` is 0 if it names none. */
    int64_t time_ms;        /* 0 unless a record gives it. */

    /* The line's own date, or 0. One with no zone is read as UTC and as local. */
    int64_t dates_ms[2];
    int64_t uptime_s; /* Where it has only dmesg's seconds since the boot; else 0. */
    int64_t quiet_ms; /* How long the output had been silent when Slurm ended the job, or 0. */

    /* Set by scan_add_event. */
    struct evidence evidence;
    uint64_t order;
    uint64_t position;      /* Of its line in its file. */
    int64_t line_end;       /* The same in bytes. */
    const char *file_key;   /* Its file, as `output_starts` has it. */
    bool is_in_shared_file; /* It may be a later job's. */
    uint64_t count;         /* Lines alike that came together. */
    uint64_t plain_lines;   /* The program's ordinary lines before it in its file. */

    /* Once the step is settled. */
    struct process *process; /* Never NULL, though it may have no host, rank or pid. */
    const struct host *peer; /* Of EVENT_STORE_ABSENT, if `text` is a host. */
    bool is_last_word;       /* No ordinary line follows it in its file. */
    bool is_near_end;        /* Only a few do. */
    bool was_outlived;       /* The program went on with its work, so it handled this. */
};

/* subjects.c: ties each event to a process. */
void subjects_settle(struct step *step);
/* Finds the first event of each type, and takes in those that are about the evidence itself. */
void events_settle(struct step *step);
/* last_words.c: gives each process its own events, and turns quotes into weak complaints. */
void last_words_settle(struct step *step);
/* Marks the events that the program outlived. `plain_lines` is the count at the file's end. */
void events_end_file(const struct list *events, size_t first, uint64_t plain_lines);

/* The program did not go on after it, and raised nothing else in its place. */
bool is_live(const struct event *event);
/* The live ones of that type, in their order. */
struct list events_of(const struct step *step, enum event_type type);
/* The first of those, or NULL. */
const struct event *first_event(const struct step *step, enum event_type type);
/* Whether one of that type comes before it in the same file. False for NULL, as the next is. */
bool is_after(const struct step *step, const struct event *event, enum event_type type);
/* It came after Slurm or a launcher began to end the step. */
bool is_in_teardown(const struct step *step, const struct event *event);
/* Slurm, a launcher or a waiting rank reports a failure, so its reason is likely to stand above. */
bool tells_of_failure(enum event_type type);
/* A process says that it failed, or why. */
bool is_own_word(const struct event *event);
/* That, and not only that it lost a peer or waited. */
bool is_reason(const struct event *event);
/* It says which process it is about. */
bool is_attributed(const struct event *event);

#endif
