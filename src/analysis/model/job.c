/* A job's steps, and the order in which a step is settled once it is read. */
#include "job.h"

#include "environment.h"
#include "event.h"
#include "nccld/hostlist.h"
#include "nccld/log_name.h"
#include "remark.h"

#include <string.h>
#include <unistd.h>

/* As in Slurm. A few bytes of host list could otherwise ask for gigabytes. */
#define NODE_LIMIT 65536
/* From this release on, NCCL logs `Abort COMPLETE` only with the subsystem DESTROY. */
#define FIRST_RELEASE_WITH_DESTROY 23003

struct job *job_new(void)
{
    struct arena arena = {0};
    struct job *job = arena_alloc(&arena, sizeof *job);

    job->arena = arena;
    job->id = -1;
    return job;
}

void step_free(struct step *step)
{
    arena_free(step->arena);
}

void job_free(struct job *job)
{
    FOR_EACH (struct step, step, job->steps)
        step_free(step);
    FOR_EACH (struct step, step, job->earlier_steps)
        step_free(step);
    FOR_EACH (const struct job_file, file, job->files)
        if (!file->path)
            close(file->fd);
    arena_free(&job->scratch);
    arena_free(&job->arena);
}

void job_date_output(struct job *job, int64_t written_ms, bool is_sure)
{
    if (job->has_sure_output && !is_sure)
        return;
    if (is_sure && !job->has_sure_output)
        job->output_ms = 0;
    job->has_sure_output = is_sure;
    job->output_ms = MAX(job->output_ms, written_ms);
}

struct step *job_step(struct job *job, int64_t id, int64_t step, int64_t restart, int64_t reuse)
{
    const int64_t identity[] = {id, step, MAX(restart, 0), reuse};
    void **place = table_place(&job->arena, &job->table, ARRAY_KEY(identity));

    if (!*place) {
        struct step *made = *place = arena_alloc(&job->arena, sizeof *made);

        *made = (struct step){.job = id, .id = step, .restart = restart, .end_ms = NO_TIME};
        made->arena = arena_alloc(&job->arena, sizeof *made->arena);
        made->is_one_of_several = job->steps.count > 0;
        list_add(&job->arena, &job->steps, made);
        ((struct step *)list_first(&job->steps))->is_one_of_several = made->is_one_of_several;
    }
    return *place;
}

struct step *job_earlier_attempt(struct job *job, int64_t id, int64_t restart)
{
    struct step *step = job_step(job, id, -1, -1, 1 + restart);

    step->restart = restart;
    return step;
}

static struct sort_key by_start(const struct step *step)
{
    return SORT_KEY(step->header.start_ms, step->restart);
}

struct step *job_last_attempt(const struct job *job)
{
    struct step *last = NULL;

    FOR_EACH (struct step, step, job->steps) {
        if (!step->has_records)
            continue;
        if (!last || compare_keys(by_start(step), by_start(last)) > 0)
            last = step;
    }
    return last;
}

struct search {
    struct span node;
    int64_t allowance;
    bool is_found;
};

static bool is_other_node(struct span name, void *context)
{
    struct search *search = context;

    search->is_found = span_equals(name, search->node) || --search->allowance < 0;
    return !search->is_found;
}

/* Each process of a script asks, so the answer is kept. */
bool step_lists_node(struct step *step, struct span node, int64_t *allowance)
{
    void **answer = table_place(step->arena, &step->table, (struct key){step, 0, node});
    struct search search = {node, *allowance, *allowance < 0};

    if (!*answer) {
        FOR_EACH (const struct span, list, step->node_lists)
            if (!search.is_found)
                hostlist_expand(*list, is_other_node, &search);
        *answer = ARENA_COPY(step->arena, search.is_found);
        *allowance = search.allowance;
    }
    return *(bool *)*answer;
}

static bool has_one_task_a_node(const struct step *step)
{
    const struct host *some = list_first(&step->hosts);

    return step->node_lists.count && some->task_count == 1;
}

static bool was_running_at(const struct step *step, int64_t time_ms)
{
    if (time_ms < step->header.start_ms)
        return false;
    return step->end_ms == NO_TIME || time_ms <= step->end_ms;
}

/* mpirun starts the first node's ranks itself, and one daemon on each other node through srun. */
struct step *job_find_launched_step(const struct job *job, const struct step *batch,
                                    const struct host *host, int64_t time_ms)
{
    struct step *found = NULL;

    FOR_EACH (struct step, step, job->steps) {
        if (step->job != batch->job || step->restart != batch->restart)
            continue;
        if (step->id >= LOG_STEP_INTERACTIVE || !has_one_task_a_node(step))
            continue;
        if (was_running_at(step, time_ms) &&
            !step_lists_node(step, span_of(host->node), &(int64_t){NODE_LIMIT}))
            found = step;
    }
    return found;
}

static bool list_node(struct span name, void *context)
{
    struct step *step = context;
    struct host *host = step_host(step, name);

    host->listed = true;
    if (!host->node)
        host->node = host->name;
    return step->hosts.count < NODE_LIMIT;
}

static void count_hosts(struct step *step)
{
    FOR_EACH (const struct host, host, step->hosts) {
        step->fleet_size += is_in_fleet(host);
        step->logged_count += is_in_fleet(host) && host->logged;
        step->listed_count += host->listed;
        step->ended_count += host->log.ended;
    }
}

/* Old releases do not print the number of nodes, but every rank may be here on one host. */
static bool holds_every_rank(const struct step *step)
{
    FOR_EACH (const struct communicator, communicator, step->communicators)
        if ((int64_t)communicator->members.count < communicator->size)
            return false;
    return step->fleet_size == 1 && step->communicators.count > 0;
}

static bool hides_aborts(const struct step *step)
{
    const struct variable *subsystems = step_find_variable(step, SPAN("NCCL_DEBUG_SUBSYS"));

    if (step->has_closes)
        return false;
    if (subsystems) {
        const struct assignment *set = list_first(&subsystems->assignments);
        bool listed = strcasestr(set->value, "DESTROY") || strcasecmp(set->value, "ALL") == 0;

        /* A list that begins with ^ names the subsystems to leave out. */
        if (listed != (set->value[0] == '^'))
            return false;
    }
    FOR_EACH (const struct process, process, step->processes)
        if (process->release.first >= FIRST_RELEASE_WITH_DESTROY)
            return true;
    return false;
}

int64_t step_last_ms(const struct step *step)
{
    int64_t last_ms = step->end_ms;

    FOR_EACH (const struct host, host, step->hosts) {
        last_ms = MAX(last_ms, host->log.start_ms);
        last_ms = MAX(last_ms, host->log.last_ms);
    }
    return last_ms;
}

void step_settle(struct step *step, int64_t now_ms)
{
    FOR_EACH (const struct span, list, step->node_lists)
        hostlist_expand(*list, list_node, step);
    step->now_ms = now_ms;
    remarks_collect(step);
    ranks_settle(step);
    subjects_settle(step);
    count_hosts(step);
    clocks_settle(step);
    events_settle(step);
    endings_settle(step);
    coverage_settle(step);
    last_words_settle(step);
    activity_settle(step);
    remarks_settle(step);
    call_summaries_settle(step);
    progress_settle(step);
    step->one_node |= holds_every_rank(step);
    step->hides_aborts = hides_aborts(step);
    complaints_settle(step);
    stall_settle(step);
}
