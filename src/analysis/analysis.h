/*
 * Loads a job and judges it. `diagnose`, `ls` and `report` all come through here, so that they
 * cannot disagree. The map of this folder:
 *
 *   input/      which files there are, and their lines
 *   sources/    from lines, and from Slurm, to facts
 *   model/      the facts of one job, merged
 *   rules/      what went wrong, and the ranking of the answers
 *   survey/     what many jobs come to, for `ls` and `report`
 *   report/     the answers, for a person or a program
 */
#ifndef ANALYSIS_ANALYSIS_H
#define ANALYSIS_ANALYSIS_H

#include "analysis/sources/load.h"
#include "analysis/sources/slurm/slurm.h"
#include "rules/ranking/ranking.h"

enum purpose {
    PURPOSE_DIAGNOSIS,
    PURPOSE_PAGE,    /* The same, but the files will be read once more. */
    PURPOSE_SURVEY,  /* Of many jobs: the output of one that went well is not read. */
    PURPOSE_VERDICT, /* Of a job that has just ended: Slurm is not asked. */
};

/* Start from {0}, set the first two, and fill the target. Then go from job to job. */
struct analysis {
    enum purpose purpose;
    bool is_of_this_cluster; /* The logs are where this cluster's jobs write, and are no copies. */
    struct target target;

    /* The present job's. One that only Slurm knows has none. */
    const struct target_file *files;
    size_t count;
    bool has_read_errors; /* In any job so far. */

    struct job_states states;
    struct list named;          /* The states of the jobs that were asked for by id. */
    struct job_state *unlogged; /* The present job's state, if it has no files. */
    size_t next_file, next_named, asked_until, output_questions;
};

/* Adds the jobs that Slurm has under that label, even with no logs. False if it knows none. */
bool analysis_name_job(struct analysis *analysis, const char *label);
/* The same for a job whose state the caller knows. */
void analysis_tell_job(struct analysis *analysis, struct job_state *state);
/* Goes to the first job, or the next. False after the last. */
bool analysis_next(struct analysis *analysis);
/* The present job, with its output and Slurm's word on it. */
struct job *analysis_load(struct analysis *analysis);
/* Only what its files say. */
struct job *analysis_load_files(struct analysis *analysis);
/* Only how one of its steps ended, from the ends of these logs and from Slurm. */
struct job *analysis_load_ending(struct analysis *analysis, const struct target_file *files,
                                 size_t count);

/* One attempt at one step. It lasts only as long as the call that is given it. */
struct judgement {
    const struct job *job;
    const struct step *step;
    const char *label; /* Of its job, as Slurm shows it: 42, 40_2 or 41+1. NULL with no id. */
    struct ranking ranking;
    const struct placing *cause; /* The first finding of a step that failed; else NULL. */
    bool is_part_of_another;     /* A batch step whose ranks were all judged with other steps. */
};

/* The same label, for a step that is not judged. It lasts as long as the step. */
const char *analysis_label(const struct job *job, const struct step *step);

/* Returns false if the job's other steps are not wanted. */
typedef bool judgement_taker(void *context, const struct judgement *judgement);

/* Judges the job's steps and frees them, one at a time. `now_ms` tells how long one is quiet. */
void analysis_judge(struct job *job, int64_t now_ms, judgement_taker *take, void *context);

#endif
