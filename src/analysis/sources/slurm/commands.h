/* Asking Slurm, through its own commands: nccld links no Slurm library. */
#ifndef ANALYSIS_SOURCES_SLURM_COMMANDS_H
#define ANALYSIS_SOURCES_SLURM_COMMANDS_H

#include "nccld/arena.h"

/* NULL with no answer. It waits a few seconds, and for a silent Slurm only once. */
const char *slurm_ask(struct arena *arena, const char *const argv[]);
/* For a command that cannot do without the answers. */
void slurm_wait_longer(void);
/* Why slurm_ask could not reach slurmctld, or slurmdbd. NULL if it could, or never tried. */
const char *slurm_controller_problem(void);
const char *slurm_accounting_problem(void);

/* The site's out-dir, for a host that has no plugstack.conf. Empty if srun does not say. */
struct span slurm_ask_out_dir(struct arena *arena);
/* This host's release, as major << 8 | minor. If it is unknown: 0, and the reason in `problem`. */
uint32_t slurm_ask_release(struct buffer *problem);

/* Inside an allocation, its variables would tie srun to it. */
void slurm_leave_allocation(void);

#endif
