/* NCCL's communicators, their ranks, and the calls that those made. */
#ifndef ANALYSIS_MODEL_COMMUNICATOR_H
#define ANALYSIS_MODEL_COMMUNICATOR_H

#include "evidence.h"
#include "nccld/containers.h"

/* A call to a collective. */
struct call {
    struct span name;      /* "AllReduce" */
    struct span arguments; /* "count 8 datatype 7 op 0 root 0" */
    struct evidence evidence;
};

/* A rank's first call that is not what the rank read before it called at that position. */
struct differing_call {
    uint64_t position;
    struct call own, other;
};

/* Calls in a row that are alike. Equal calls have the same address. */
struct call_run {
    const struct call *call;
    uint64_t count;
};

struct call_time {
    uint64_t number; /* From 1. */
    int64_t ms;
};

/* What a rank's `calls` records say, as of the last. All is zero until there is one. */
struct call_summary {
    uint64_t count;
    int64_t last_ms;
    bool goes_on;           /* It was still making calls. */
    bool has_transfers;     /* It has called Send or Recv. */
    uint64_t unknown_count; /* The calls before its runs. */
    struct list runs;       /* The first `run_count` are its last calls, oldest first. */
    size_t run_count;
    struct list times; /* The latest of `time_count`, in no order. */
    size_t time_count;
    struct evidence evidence;
    struct line_copy line;
};

struct communicator {
    int64_t size;
    bool has_id;   /* Without one, it may be several communicators of one size. */
    bool has_init; /* Without init lines, nobody's rank is known. */
    struct list members;
    uint64_t most_calls; /* Of any member, once the step is settled. */
};

/* One rank of a communicator. */
struct member {
    struct communicator *communicator;
    struct process *process;

    int64_t rank; /* -1 without init lines. */
    int64_t size; /* As this rank believes. */
    bool complete, closed;
    int64_t complete_ms;
    uint64_t first_op_count;
    uint64_t call_count;
    uint64_t unknown_calls; /* So many of the first were only counted. */
    bool may_have_more;     /* It was counted while its calls went on. */
    struct differing_call *differing;
    const struct call_summary *summary; /* Or NULL. */
    struct span last_call;              /* Its name. */
    struct evidence last_line;
};

struct step;

/* It has init lines, and no rank has completed it. */
bool never_completed(const struct communicator *communicator);
/* A member that claims the same rank as `other`, or NULL. */
const struct member *find_twin(const struct step *step, const struct communicator *communicator,
                               const struct member **other);
/* It has closed the communicator in good order. */
bool has_left(const struct member *member);
/* A line that is lost shifts the later calls. A log that merely stops early shifts none. */
bool has_all_calls(const struct member *member);
/* False where several communicators may have been taken for one, or the log begins midway. */
bool are_calls_comparable(const struct step *step, const struct communicator *communicator);

#endif
