/*
 * Slurm gives an id out again after it is installed anew, and two clusters may share a folder. The
 * later job appends to the earlier one's logs on the hosts that they share, and leaves the others
 * be. So steps with one number are told apart by when they began. Then the steps are put in order
 * of time, and a new job begins wherever a step cannot be of the same job as those before it.
 */
#include "load.h"

#include "analysis/input/fields.h"
#include "analysis/model/thresholds.h"
#include "nccld/log_name.h"

#include <inttypes.h>

/* The nodes of a step begin within this, by their own clocks. Slurm itself fails on less skew. */
#define WIDEST_START_MS (3600 * SECOND_MS)
/* No job that keeps its nodes is idle for longer between two steps with logs. */
#define LONGEST_PAUSE_MS (14 * 24 * 3600 * SECOND_MS)
/* Only so many of the latest steps with one number are compared, lest a forged log be slow. */
#define STEPS_COMPARED 16

/* How far the record's start is from the step's. INT64_MAX if it cannot be of that step. */
static int64_t distance_ms(const struct step *step, int64_t start_ms, struct span node)
{
    const struct host *host = step_find_host(step, node);

    if (start_ms < 0 || !step_has_start(step))
        return 0;
    if (host && host->log.ended && host->log.start_ms != start_ms)
        return INT64_MAX;
    return imaxabs(start_ms - step->header.start_ms);
}

struct step *runs_find_step(struct job *job, struct span fields, struct span node)
{
    int64_t leader = field_number(fields, "het_job");
    int64_t id = leader >= 0 ? leader : field_number(fields, "job");
    int64_t restart = field_number(fields, "restart");
    struct step *first = job_step(job, id, field_step(fields), restart, 0);
    struct list *steps = table_item(&job->arena, &job->table, POINTER_KEY(first), sizeof *steps);
    struct step *nearest = NULL;
    int64_t least_ms = WIDEST_START_MS;

    if (!steps->count)
        list_add(&job->arena, steps, first);
    for (size_t back = 1; back <= steps->count && back <= STEPS_COMPARED; back++) {
        struct step *step = steps->items[steps->count - back];
        int64_t own_ms = distance_ms(step, field_time(fields, "start"), node);

        if (own_ms < least_ms) {
            nearest = step;
            least_ms = own_ms;
        }
    }
    if (!nearest) {
        nearest = job_step(job, id, field_step(fields), restart, (int64_t)steps->count);
        list_add(&job->arena, steps, nearest);
    }
    return nearest;
}

/* It rises as a job goes on. A script comes before the steps that it starts. */
static int64_t place_in_job(const struct step *step)
{
    int64_t restart = step->restart > 0 ? step->restart & INT32_MAX : 0;

    return restart << 32 | (step->id >= LOG_STEP_INTERACTIVE ? 0 : step->id + 1);
}

static struct sort_key latest_first(const void *item)
{
    const struct step *step = item;

    return SORT_KEY(-step->job, -step->header.start_ms);
}

/* `next` is the step that began next after it. */
static bool is_of_earlier_job(const struct step *step, const struct step *next)
{
    int64_t lead_ms = next->header.start_ms - step->header.start_ms;

    if (step->header.uid != next->header.uid)
        return true;
    if (place_in_job(step) > place_in_job(next))
        return lead_ms > WIDEST_START_MS;
    if (step->restart != next->restart || step->end_ms == NO_TIME)
        return false;
    return next->header.start_ms - step->end_ms > LONGEST_PAUSE_MS;
}

void runs_keep_latest(struct job *job)
{
    struct arena *arena = &job->arena;
    struct list dated = {0};
    struct list kept = {0};
    struct table seen = {0};
    const struct step *next = NULL;
    bool is_earlier = false;

    FOR_EACH (struct step, step, job->steps)
        if (step_has_start(step))
            list_add(arena, &dated, step);
    list_sort_by(&dated, latest_first);
    FOR_EACH (struct step, step, dated) {
        const int64_t number[] = {step->job, step->id, step->restart};

        if (next && next->job == step->job)
            is_earlier |= is_of_earlier_job(step, next);
        else
            is_earlier = false;
        is_earlier |= !table_add(arena, &seen, ARRAY_KEY(number));
        if (is_earlier)
            list_add_once(arena, &job->earlier_steps, step);
        next = step;
    }
    FOR_EACH (struct step, step, job->steps)
        if (!list_holds(&job->earlier_steps, step))
            list_add(arena, &kept, step);
    job->steps = kept;
}
