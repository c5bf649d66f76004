/* What the files that find a target share. */
#ifndef ANALYSIS_INPUT_LISTING_H
#define ANALYSIS_INPUT_LISTING_H

#include "nccld/target.h"

/* Adds, in order, the logs in `dir` of the jobs with those ids. A `step` of -1 is any. */
bool list_jobs(struct target *target, const char *dir, int64_t first_job, int64_t last_job,
               int64_t step);
bool list_directory(struct target *target, const char *path);
/* Sets the target's problem, and returns false. */
bool target_fail(struct target *target, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Puts our files first, in order and each once. */
void put_in_order(struct target *target);

/* unnamed_runs.c: if the files with no group are of several runs, gives each run a group. */
void group_unnamed_runs(struct target *target);
/* It was found in a folder, and has a name such as jobs' outputs have. */
bool is_named_as_output(const struct target_file *file);

#endif
