/*
 * Finds the logs of a job that has just ended. A shared folder may hold the logs of a hundred
 * thousand steps, and many jobs may end at once, so it asks for each log by its name. It reads the
 * folder only if that finds no log of another node: Slurm's names for nodes need not be their own.
 */
#include "listing.h"

#include "nccld/host_set.h"
#include "nccld/path.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

/* False if the log has parts or another name, which only the folder can tell. */
static bool add_log(struct target *target, const struct ended_job *job, const char *host,
                    uint32_t step)
{
    struct arena *arena = &target->arena;
    const struct placeholder placeholders[] = {{'h', host},
                                               {'j', arena_printf(arena, "%" PRId64, job->id)},
                                               {'s', LOG_STEP_TEXT(step)},
                                               {'u', job->user}};
    struct buffer expanded = {0};
    struct stat status;

    path_expand(span_of(job->dir), placeholders, COUNT_OF(placeholders), &expanded);
    buffer_printf(&expanded, "/%s.%" PRId64 ".%s", host, job->id, LOG_STEP_TEXT(step));
    const char *stem = arena_take(arena, &expanded);
    const char *path = arena_printf(arena, "%s.out", stem);
    if (lstat(path, &status) != 0)
        return true;
    target_add(target, path, &status);
    if (!S_ISREG(status.st_mode) || status.st_uid != geteuid())
        return false;
    return lstat(arena_printf(arena, "%s.part1.out", stem), &status) != 0;
}

static bool add_logs_of_host(struct target *target, const struct ended_job *job, const char *host)
{
    bool is_whole = true;

    for (size_t i = 0; i < job->step_count; i++)
        is_whole &= add_log(target, job, host, job->steps[i]);
    return is_whole;
}

/* False if the folder must be read. */
static bool add_by_name(struct target *target, const struct ended_job *job)
{
    struct host_set nodes = {0};
    char own_host[HOST_NAME_MAX + 1] = "";
    bool is_whole = job->nodes && !host_set_add_list(&nodes, span_of(job->nodes));
    bool has_others = false;

    gethostname(own_host, sizeof own_host - 1);
    own_host[strcspn(own_host, ".")] = '\0';
    FOR_EACH (const char, node, nodes.names) {
        if (span_equals(span_of(node), span_of(job->script_node)))
            continue;
        has_others = true;
        is_whole &= add_logs_of_host(target, job, node);
    }
    arena_free(&nodes.arena);
    if (has_others && job->step_count && !target->count)
        return false;
    if (job->script_node) {
        is_whole &= add_logs_of_host(target, job, own_host);
        is_whole &= add_log(target, job, own_host, LOG_STEP_BATCH);
    }
    return is_whole;
}

bool ended_job_has_step(const struct ended_job *job, int64_t step)
{
    for (size_t i = 0; i < job->step_count; i++)
        if (job->steps[i] == step)
            return true;
    return false;
}

/* Anyone can put a file with our job's name in a shared folder. */
static bool is_wanted(const struct target_file *file, const struct ended_job *job)
{
    if (file->status.st_uid != geteuid())
        return false;
    if (ended_job_has_step(job, file->name.step))
        return true;
    return job->script_node && file->name.step == LOG_STEP_BATCH;
}

static void add_by_listing(struct target *target, const struct ended_job *job)
{
    list_jobs(target, job->dir, job->id, job->id + job->component_count - 1, -1);
    for (size_t i = 0; i < target->count; i++)
        if (!is_wanted(&target->files[i], job))
            target->files[i].path = NULL;
    target_remove_dropped(target);
}

void target_add_ended_job(struct target *target, const struct ended_job *job)
{
    if (job->component_count > 1 || !add_by_name(target, job)) {
        target_free(target);
        add_by_listing(target, job);
    }
    for (size_t i = 0; i < target->count; i++)
        target->files[i].origin = TARGET_JOB;
    put_in_order(target);
}
