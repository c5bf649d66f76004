/* What the parts of `nccld gather` share. Nothing that a node says is trusted. */
#ifndef CLI_GATHER_GATHER_H
#define CLI_GATHER_GATHER_H

#include "analysis/sources/slurm/slurm.h"
#include "nccld/containers.h"
#include "nccld/host_set.h"

#include <limits.h>
#include <sys/types.h>

/*
 * The lines with which the script answers:
 *
 *   nccld-begin
 *   nccld-file SIZE MTIME MODE INODE NAME     then SIZE bytes, a newline and nccld-sent
 *   nccld-denied NAME
 *   nccld-end
 */
#define GATHER_BEGIN "nccld-begin"
#define GATHER_FILE "nccld-file "
#define GATHER_SENT "nccld-sent"
#define GATHER_DENIED "nccld-denied "
#define GATHER_END "nccld-end"

/* The argument of `sh -c`. `dir` is an out-dir, `jobs` has ids, and `step` -1 is all. */
const char *gather_script(struct arena *arena, const char *dir, const struct list *jobs,
                          int64_t step);

#define GATHER_MOST_FILES 100000

/* What all nodes' receivers share. */
struct gather_store {
    int folder;
    struct host_set jobs; /* Their ids, as text. An array has many. */
    int64_t step;         /* -1: all. */
    uint64_t max_bytes;   /* From one node. */
    struct host_set nodes;
    struct host_set files; /* Of this run. */
    uint64_t bytes;
    bool write_failed;
};

enum receiver_state {
    RECEIVER_GREETING, /* A login script may print anything first. */
    RECEIVER_BETWEEN_FILES,
    RECEIVER_IN_FILE,
    RECEIVER_AFTER_FILE,
    RECEIVER_DONE,
    RECEIVER_FAILED,
};

struct receiver {
    struct gather_store *store;
    struct span node;
    enum receiver_state state;
    struct buffer problem; /* Why it failed, or which file is missing. */
    size_t files;
    size_t kept; /* Of those. */
    uint64_t bytes;

    struct buffer line;
    size_t chatter;
    int fd; /* -1 while a file is passed over. */
    char name[NAME_MAX + 1], temporary_name[32];
    uint64_t left;
    time_t modified;
};

void receiver_begin(struct receiver *receiver, struct gather_store *store, struct span node);
/* False once it is done or has failed. */
bool receiver_feed(struct receiver *receiver, struct span bytes);
/* Removes a file that has not arrived whole. */
void receiver_free(struct receiver *receiver);

/* What Slurm says of one node. */
struct gather_node {
    struct list jobs; /* The ids of those that ran on it, as text. */
    const char *partition;
    /* A running job may hold its nodes exclusively, so srun runs inside it. Or NULL. */
    const struct job_state *running;
};

struct gather_plan {
    const char *via; /* A shell command with {} for the node; NULL for srun. */
    const char *dir;
    size_t parallel;
    int64_t timeout_s;
    struct table nodes;            /* By name. */
    struct gather_node other_node; /* One that Slurm does not name is asked for every job. */
};

struct gather_outcome {
    struct host_set failed;
    struct host_set empty;
};

/* Says of each node that fails why. On SIGINT, SIGTERM or SIGHUP it tidies up and dies. */
void gather_fetch(const struct gather_plan *plan, struct gather_store *store,
                  struct gather_outcome *outcome);

#endif
