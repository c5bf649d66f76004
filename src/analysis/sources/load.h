/* Reads files into a job. */
#ifndef ANALYSIS_SOURCES_LOAD_H
#define ANALYSIS_SOURCES_LOAD_H

#include "analysis/model/job.h"
#include "nccld/target.h"

enum depth {
    READ_ENDINGS, /* Only the records at both ends of each log. */
    READ_ALL,
};

/*
 * Reads `count` files. If one cannot be read to its end, says so and clears `whole`; the rest still
 * counts. With READ_ENDINGS the files must be one step's.
 */
struct job *load_job(const struct target_file *files, size_t count, enum depth depth, bool *whole);
/* Adds a file of the job's output. False, after a message, if it cannot be read to its end. */
bool load_output(struct job *job, const struct target_file *file);
/* With `srun >>train.log`, the job has only the part from its first srun on. Takes NULL. */
void find_own_part(struct target_file *file, const struct recorded_output *output);

/* runs.c: the step that a `step` record of that node begins or goes on with. It may be new. */
struct step *runs_find_step(struct job *job, struct span fields, struct span node);
/* Moves the steps of every job but the latest with its id to the job's `earlier_steps`. */
void runs_keep_latest(struct job *job);

#endif
