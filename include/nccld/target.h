/* Which files a command's TARGET names: a job, a step, files, a directory or "-". */
#ifndef NCCLD_TARGET_H
#define NCCLD_TARGET_H

#include "nccld/buffer.h"
#include "nccld/containers.h"
#include "nccld/log_name.h"

#include <sys/stat.h>

/* What was named, so that a file is in the target. */
enum target_origin {
    TARGET_FILE,
    TARGET_FOLDER,
    TARGET_JOB,
    TARGET_STEP,
};

struct target_file {
    const char *path;  /* For reader_open. */
    const char *label; /* To cite: the last name if it is one of ours, else the path. */
    bool ours;         /* The name has our form, and `name` holds its pieces. */
    struct log_name name;
    struct stat status;
    enum target_origin origin;
    bool was_found;        /* Nobody named it: it is the output of a job that was named. */
    bool limits_unpacking; /* As in reader_options. */
    const char *recorded;  /* Its path, if an `output` record led to it; else NULL. */
    bool is_shared;        /* Other jobs may have added to it after this one. */
    int64_t start;         /* The bytes before are other runs', and are passed over. */

    int64_t position; /* Before the last sort. */
                      /* Set by target_assign_jobs. */
    int64_t job;      /* Or -1. */
    size_t group;     /* The same in the files of one job; 0 in those that say nothing of theirs. */
};

/* Start from {0}. Our files come first, by job, step, host and part; others in the order given. */
struct target {
    struct arena arena;
    struct target_file *files;
    size_t count;
    const char *problem; /* Why a function failed. It may hold control characters. */
    bool missing_job;    /* The problem is a job with no logs. */
    /* What was left out because we may not read it. */
    size_t closed_jobs, closed_folders;
};

/* JOB, JOB_TASK or JOB+N, each with an optional .STEP. Absent pieces are -1. */
struct target_job {
    int64_t job, array_task, het_offset, step;
};

bool target_parse_job(struct span text, struct target_job *job);

/*
 * Adds the files of a word. Jobs are looked up in `dir`, which may hold %h, %j, %s and %u. The id
 * of an array or a heterogeneous job stands for all its jobs. False if the word names nothing.
 */
bool target_add_word(struct target *target, const char *word, const char *dir);
/* After the last word: puts the files in order, each once, and calls target_drop_closed. */
void target_settle(struct target *target);
/* Removes the files whose `path` was set to NULL. */
void target_remove_dropped(struct target *target);
/* Adds every file of ours in `dir`. A missing folder has none. */
bool target_list(struct target *target, const char *dir);
/* Adds the parts that the log of `file`, one of ours, has now. */
bool target_list_log(struct target *target, const struct target_file *file);
struct target_file *target_add(struct target *target, const char *path, const struct stat *status);
void target_free(struct target *target);
/* A reader of the first 64 KiB. NULL if it cannot be opened, or is a stream. */
struct reader *target_open_head(const struct target_file *file);
/* The fields of the `step` record that begins it, or nothing. They last until the next call. */
struct span target_read_step_record(const struct target_file *file);

/* Some steps of one of our own jobs, as the plugin tells of them. */
struct ended_job {
    int64_t id;
    int64_t component_count; /* Their ids follow each other. */
    const char *dir, *user;
    const char *nodes;       /* Slurm's host list, or NULL. */
    const char *script_node; /* Slurm's name for this host, if the job has a batch script. */
    uint32_t steps[32];      /* Not the batch step. */
    size_t step_count;
};

bool ended_job_has_step(const struct ended_job *job, int64_t step);

/* Adds their logs, and the batch step's, in order. */
void target_add_ended_job(struct target *target, const struct ended_job *job);

/* Drops the jobs none of whose logs we may read, unless their files were named one by one. */
void target_drop_closed(struct target *target);
/* Drops the steps none of whose files was written since then. It opens no file. */
void target_drop_older(struct target *target, int64_t since_ms);

/* Decides which files are one job's, and puts those together. */
void target_assign_jobs(struct target *target);

/* Sorts the files from `first` on. Those that tie keep their order. */
typedef int target_order(const struct target_file *left, const struct target_file *right);
void target_sort(struct target *target, size_t first, target_order *compare);

typedef bool target_likeness(const struct target_file *left, const struct target_file *right);
/* The first needs target_assign_jobs. The last is true of the parts of one log. */
target_likeness target_same_job, target_same_step, target_same_log;
/* How many files, from `first` on, are like that one. */
size_t target_count_alike(const struct target *target, size_t first, target_likeness *are_alike);
/* Holes do not count. */
uint64_t target_bytes_on_disk(const struct target_file *file);
/* The one that was written last; of several in one second, the largest. */
const struct target_file *target_newest(const struct target_file *files, size_t count);

/* The glob(3) pattern that matches just that text. */
const char *escape_for_glob(struct arena *arena, const char *text);
/* The pattern of the folders that an out-dir can stand for. */
const char *out_dir_pattern(struct arena *arena, const char *dir);
/* The paths that a pattern matches, in order. `flags` are glob's. */
struct list find_paths(struct arena *arena, const char *pattern, int flags);

#endif
