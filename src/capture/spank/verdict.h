/* Decides whether a job that ends gets nccld's verdict, and what nccld is told of it. */
#ifndef CAPTURE_SPANK_VERDICT_H
#define CAPTURE_SPANK_VERDICT_H

#include "job.h"

/* In srun: as it starts, and once it has a step. */
void verdict_find_script(void);
void verdict_begin_srun(spank_t spank, const struct settings *settings);
/* In srun: Slurm opened that file for the batch script that runs it. */
bool verdict_is_script_output(const char *path);

/* In a batch step's slurmstepd. In any other, they do nothing. */
void verdict_begin_script(spank_t spank, const struct job *job, const struct settings *settings);
/* In the script's own process, just before it starts. */
void verdict_describe_script(void);
void verdict_note_script_exit(int wait_status);
/* `may_have_crashed`: the script itself ran NCCL, in a process that is not known to have exited 0.
 */
void verdict_end_script(spank_t spank, bool may_have_crashed);

#endif
