/* Keeps apart the jobs that have had one id. */
#ifndef ANALYSIS_SOURCES_RUNS_H
#define ANALYSIS_SOURCES_RUNS_H

#include "analysis/model/job.h"

/* The step that a `step` record of that node begins or goes on with. It is made if it is new. */
struct step *runs_find_step(struct job *job, struct span fields, struct span node);
/* Moves the steps of every job but the latest with its id to the job's `earlier_steps`. */
void runs_keep_latest(struct job *job);

#endif
