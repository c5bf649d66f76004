/*
 * The SPANK entry points. They only route, and always succeed: a failed hook would fail the job,
 * and some would drain the node.
 *
 *   options.c      plugstack.conf, flags and variables, into settings
 *   step.c         what each remote hook does
 *   job.c          facts from Slurm, and the `step` record
 *   account.c      facts from the user's account
 *   environment.c  setting NCCL's variables, and undoing an outer step's
 *   spool_dir.c    the step's spool folder and its lock; clearing those that crashes left
 *   spool_mount.c  the file system that caps all spools
 *   job_links.c    names for the spool that are the same on all nodes
 *   site_dir.c     out-dir, as far as root must make it
 *   enroot.c       the mounts for containers
 *   forwarder.c    starting the process that stores the tasks' descriptors
 *   kernel_log.c   opening the kernel's log for the relay
 *   fd_table.c     room for our descriptors, made once in slurmd
 *   supervisor.c   starting the relay, and seeing it gone
 *   watchdog.c     replacing it if it is killed
 *   control.c      slurmstepd's side of the relay's shared memory; messages.c
 *   verdict.c      when a failed job gets nccld's answer; verdict_run.c runs nccld
 *   debug.c        each decision, for slurmd's log
 *   child.c        forking from slurmstepd, and dropping root; cgroup.c
 */
#include "environment.h"
#include "fd_table.h"
#include "options.h"
#include "site_dir.h"
#include "spool_mount.h"
#include "srun_output.h"
#include "step.h"
#include "verdict.h"

#include <unistd.h>

SPANK_PLUGIN(spanknccldebug, 1)

int slurm_spank_init(spank_t spank, int argc, char *argv[])
{
    const struct settings *site = options_init(spank, argc, argv);

    /* slurmstepd does this too, but Slurm 22.05 has built a --container's environment by then. */
    if (spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR)
        environment_undo(spank);
    if (spank_context() == S_CTX_LOCAL) {
        verdict_find_script();
        srun_output_send();
    }
    if (spank_context() == S_CTX_SLURMD)
        fd_table_enlarge();
    if (spank_context() == S_CTX_SLURMD || spank_context() == S_CTX_REMOTE) {
        spool_mount_create(site);
        out_dir_reserve_default(site);
    }
    return ESPANK_SUCCESS;
}

int slurm_spank_local_user_init(spank_t spank, int argc, char *argv[])
{
    /* The step itself will tell of a bad variable. */
    struct buffer warnings = {0};

    (void)argc;
    (void)argv;
    verdict_begin_srun(spank, options_for_job(environ, &warnings));
    buffer_free(&warnings);
    return ESPANK_SUCCESS;
}

/* The other hooks have no use for plugstack.conf's arguments. */
#define REMOTE_HOOK(hook, handler)                  \
    int hook(spank_t spank, int argc, char *argv[]) \
    {                                               \
        (void)argc;                                 \
        (void)argv;                                 \
        if (spank_context() == S_CTX_REMOTE)        \
            handler(spank);                         \
        return ESPANK_SUCCESS;                      \
    }

REMOTE_HOOK(slurm_spank_init_post_opt, step_open)
REMOTE_HOOK(slurm_spank_user_init, step_prepare_paths)
REMOTE_HOOK(slurm_spank_task_post_fork, step_task_forked)
REMOTE_HOOK(slurm_spank_task_init_privileged, step_show_spool)
REMOTE_HOOK(slurm_spank_task_init, step_start_task)
REMOTE_HOOK(slurm_spank_task_exit, step_task_exited)
REMOTE_HOOK(slurm_spank_exit, step_close)
