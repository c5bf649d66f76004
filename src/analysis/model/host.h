/* A host of a step, and how much of what happened there the input shows. */
#ifndef ANALYSIS_MODEL_HOST_H
#define ANALYSIS_MODEL_HOST_H

#include "evidence.h"
#include "nccld/containers.h"

/* What one host should have in common with the others. */
enum trait_id {
    TRAIT_DRIVER,
    TRAIT_NETWORK,
    TRAIT_ADAPTERS,
    TRAIT_LINK_LAYER,
    TRAIT_INTERFACE,
    TRAIT_SUBNET, /* The first two numbers of its first IPv4 address. */
    TRAIT_GDR,
    TRAIT_GDR_MODULE,
    TRAIT_NVLS_SUPPORT,
    TRAIT_NVLS_CHANNELS,
    TRAIT_COUNT,
};

/* Of a host's several values, the one with the highest score stands. */
struct trait {
    const char *value; /* NULL: the logs do not say. */
    int64_t score;
    struct evidence evidence;
    const struct process *process; /* The one that has it. */
    bool has_lower, is_shared;     /* Another process has a lower score, or the same. */
};

enum interface_score {
    INTERFACE_GOOD,
    INTERFACE_DOUBTFUL,
    INTERFACE_HOST_ONLY
};
enum gdr_score {
    GDR_UNUSED,
    GDR_OFF_SOMEWHERE,
    GDR_OFF_HERE,
    GDR_ON
};

/* How an RDMA port differs from when NCCL started. */
struct port_change {
    struct moment time; /* Of the reading, so the change came earlier. */
    const char *name;   /* "mlx5_3:1" */
    bool is_down, went_down, is_slower;
    bool has_link_errors; /* Of a sort that a sound link never has. */
    int64_t symbol_errors;
    struct evidence evidence;
};

enum shortage_id {
    SHORTAGE_MEMORY,
    SHORTAGE_PIDS,
    SHORTAGE_SHM,
    SHORTAGE_CWD,
    SHORTAGE_TMP,
    SHORTAGE_COUNT,
};

struct shortage {
    const char *what; /* "/scratch was full", or NULL. */
    struct evidence evidence;
};

/* What the step had run out of on a host, when something failed there. */
struct resources {
    struct evidence evidence;      /* The last record. With none, nothing is known. */
    int64_t oom_kills, limit_hits; /* Each is -1 if that record does not say. */
    struct shortage shortages[SHORTAGE_COUNT];
};

/* The host's own log. Times are by its own clock. */
struct host_log {
    bool exists;
    bool has_records, has_env_records;
    bool ended;
    bool is_torn; /* Its last line is unfinished. */
    bool lossy;   /* The plugin says that it lost lines. */
    bool garbled; /* A COLL line was cut or run into another, or the relay lost count. */
    uint64_t dropped_bytes, capped_bytes;
    size_t exit_count;
    int64_t start_ms, last_ms; /* Its start, and its last sign of life. */
    int64_t uptime_s;          /* At its start. Not above 0 if it is unknown. */
    struct evidence header;    /* Its `step` record. */
};

/* How far the input shows what happened on a host. */
enum coverage {
    COVERAGE_NONE,
    COVERAGE_EXCERPT, /* There are lines, but no records to tell whether they are all. */
    COVERAGE_CUT,     /* Its log stops before the step did. */
    COVERAGE_STALE,   /* No log has ended. The step may hang, or they may all be cut. */
    COVERAGE_WHOLE,   /* To the step's end, or until now. */
};

struct host {
    const char *name; /* Empty for the lines that name no host. */
    const char *node; /* Slurm's name for it, or NULL. */
    bool logged;      /* Some lines or records are its own, if only in the job's output. */
    bool listed;      /* In the step's host list. */
    bool runs_script; /* Its ranks are children of the batch script, as mpirun's first are. */
    bool outside;     /* An address or name that belongs to no host that we know. */
    bool unclaimed;   /* An outside address that no host has claimed. */
    bool had_stray_client, reuses_pids;
    bool is_suspended; /* So its last record of activity says. */
    int64_t task_count;

    struct host_log log;
    struct resources resources;
    struct list processes;
    struct list port_changes;
    struct table gpus;  /* Processes, by their GPU's bus id. */
    struct table table; /* What is its alone: a small table stays in the cache. */
    struct trait traits[TRAIT_COUNT];

    /* Once the step is settled. */
    enum coverage coverage;
    int64_t barrier_ms, progress_ms;
    int64_t clock_offset_ms;     /* How far its clock is ahead of the others. */
    int64_t clock_doubt_ms;      /* How far it may be off even so. */
    struct list peer_complaints; /* The main complaints between it and another host. */
    bool accused;                /* One of those names it. */
};

static inline bool has_name(const struct host *host)
{
    return host->name[0] != '\0';
}

#endif
