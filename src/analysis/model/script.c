/* How a job's script and its steps bear on each other: whose failure is the job's. */
#include "event.h"
#include "job.h"
#include "remark.h"

#include "nccld/log_name.h"

/* By its records, or by srun's lines. */
static bool shows_failure(const struct step *step)
{
    FOR_EACH (const struct event, event, step->events)
        if (event->type == EVENT_TASK_EXIT)
            return true;
    return step_failed_task(step) != NULL;
}

static bool is_launched_by(const struct step *step, const struct step *batch)
{
    if (step->id == LOG_STEP_BATCH || step->job != batch->job)
        return false;
    return step->id < 0 || step->restart == batch->restart;
}

/* A script that only passes on the failure of its srun is judged with that step, and after it. */
static void defer_script(struct job *job, size_t at)
{
    struct step *batch = job->steps.items[at];

    if (!is_bare_script(batch) || batch->judged_with)
        return;
    FOR_EACH (const struct event, event, batch->events)
        if (is_own_word(event))
            return;
    for (size_t i = 0; i < job->steps.count; i++) {
        struct step *step = job->steps.items[i];

        if (!is_launched_by(step, batch) || step->was_passed_over || !shows_failure(step))
            continue;
        batch->judged_with = step;
        if (i > at) {
            job->steps.items[at] = step;
            job->steps.items[i] = batch;
        }
        return;
    }
}

/* Of the last attempt, the last step that ran NCCL and succeeded; or NULL. */
static const struct step *find_last_good(const struct job *job, const struct step *last)
{
    const struct step *good = NULL;

    FOR_EACH (const struct step, step, job->steps) {
        if (!step->has_records || step->job != last->job || step->restart != last->restart)
            continue;
        if (good && step->header.start_ms < good->header.start_ms)
            continue;
        if (step_ran_nccl(step) && step_has_succeeded(step))
            good = step;
    }
    return good;
}

/* The output that is no launched step's ends in an error. */
static bool has_own_error(const struct job *job)
{
    FOR_EACH (const struct step, step, job->steps) {
        if (is_launched_step(step->id) || step->is_mixture)
            continue;
        FOR_EACH (const struct event, event, step->events) {
            if (is_own_word(event) && event->is_near_end)
                return true;
            FOR_EACH (const struct remark, remark, event->remarks)
                if (remark->tone >= TONE_TROUBLE && !remark->lines_after)
                    return true;
        }
    }
    return false;
}

void job_join_output(struct job *job)
{
    const struct step *last = job_last_attempt(job);
    const struct step *good = find_last_good(job, last);

    FOR_EACH (struct step, step, job->steps) {
        if (step->id == LOG_STEP_BATCH || !step->has_records || step->end_ms == NO_TIME)
            continue;
        if (step->job != last->job || step->restart != last->restart)
            continue;
        step->was_followed = step->end_ms < last->header.start_ms;
        step->was_passed_over |= step->was_followed && !step_ran_nccl(step);
        step->precedes_good_step = good && step->end_ms < good->header.start_ms;
    }
    if (job->events.count) {
        job_join_events(job, good);
        job_set_aside_mixed_words(job);
    }
    /* With no error of its own, a script may have kept a step's status for the end. */
    if (has_own_error(job))
        FOR_EACH (struct step, step, job->steps)
            step->was_passed_over |= step->precedes_good_step;
    for (size_t i = 0; i < job->steps.count; i++)
        defer_script(job, i);
}
