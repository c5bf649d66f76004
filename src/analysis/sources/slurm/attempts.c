/*
 * Slurm tells of attempts at a job, and the logs of steps. A step is of the attempt during which it
 * began. An attempt that ended badly ended the steps that were still running. If it has no such
 * step, as when a node died before NCCL started, its end goes to a step with no number.
 */
#include "slurm.h"

#include "analysis/model/event.h"
#include "analysis/model/thresholds.h"

static const struct {
    const char *state;
    enum event_type type;
    enum slurm_reason reason;
} endings[] = {
    {"CANCELLED", EVENT_SLURM_END, REASON_CANCELLED},
    {"TIMEOUT", EVENT_SLURM_END, REASON_TIME_LIMIT},
    {"DEADLINE", EVENT_SLURM_END, REASON_TIME_LIMIT},
    {"PREEMPTED", EVENT_SLURM_END, REASON_PREEMPTED},
    {"REQUEUED", EVENT_SLURM_END, REASON_REQUEUED},
    {"NODE_FAIL", EVENT_SLURM_END, REASON_NODE_FAILURE},
    {"BOOT_FAIL", EVENT_SLURM_END, REASON_NODE_FAILURE},
    {"OUT_OF_MEMORY", EVENT_OUT_OF_MEMORY, REASON_NONE},
    {"FAILED", EVENT_JOB_FAILED, REASON_NONE},
};

/* False if the attempt did not end badly. */
static bool make_ending(const struct attempt *attempt, struct event *event)
{
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (strcmp(attempt->state, endings[i].state) != 0)
            continue;
        *event = (struct event){endings[i].type,
                                nobody,
                                .code = attempt->exit_code,
                                .reason = endings[i].reason,
                                .is_of_job = true,
                                .evidence = attempt->evidence,
                                .count = 1};
        if (event->reason == REASON_NODE_FAILURE)
            event->subject.host = span_of(attempt->failed_node);
        return true;
    }
    return false;
}

/* Zero for a time during the attempt. */
static int64_t distance_ms(const struct attempt *attempt, int64_t time_ms)
{
    if (attempt->start_ms == NO_TIME)
        return INT64_MAX;
    if (time_ms < attempt->start_ms)
        return attempt->start_ms - time_ms;
    if (attempt->end_ms != NO_TIME && time_ms > attempt->end_ms)
        return time_ms - attempt->end_ms;
    return 0;
}

/* The nearest, since a node's clock may be off. NULL if none is near. */
static const struct attempt *find_attempt(const struct job_state *state, const struct step *step)
{
    const struct attempt *nearest = NULL;
    int64_t least_ms = JOB_END_MS;

    if (!step_has_start(step))
        return job_state_last_attempt(state);
    FOR_EACH (const struct attempt, attempt, state->attempts) {
        int64_t own_ms = distance_ms(attempt, step->header.start_ms);

        if (own_ms <= least_ms) {
            nearest = attempt;
            least_ms = own_ms;
        }
    }
    return nearest;
}

bool is_state_of(const struct job_state *state, const struct job *job)
{
    const struct step *step = job_last_attempt(job);

    if (!step)
        return true;
    if (step->header.uid >= 0 && step->header.uid != state->uid)
        return false;
    return find_attempt(state, step) != NULL;
}

bool is_later_than_logs(const struct job_state *state, const struct job *job)
{
    const struct attempt *first = list_first(&state->attempts);
    const struct step *step = job_last_attempt(job);
    bool knows_all_attempts = state->attempts.count > state->requeue_count;

    if (!step || step->header.start_ms < 0 || !knows_all_attempts)
        return false;
    return step_last_ms(step) + JOB_END_MS < first->submit_ms;
}

/* Those of its last restart, if Slurm does not tell of the attempts before. */
static struct list find_steps(struct job *job, const struct job_state *state,
                              const struct attempt *attempt)
{
    struct list steps = {0};
    int64_t restart = -1;

    FOR_EACH (const struct step, step, job->steps) {
        if (step->id < 0 || step->restart < restart || find_attempt(state, step) != attempt)
            continue;
        if (step->restart > restart)
            steps = (struct list){0};
        restart = step->restart;
        list_add(&job->arena, &steps, step);
    }
    return steps;
}

static bool was_ended_by(const struct step *step, const struct attempt *attempt,
                         const struct event *ending)
{
    if (step_has_succeeded(step) || step->was_passed_over)
        return false;
    /* Any step that failed accounts for a job that failed. */
    if (ending->type == EVENT_JOB_FAILED)
        return true;
    if (step->was_followed)
        return false;
    if (step->end_ms == NO_TIME || attempt->end_ms == NO_TIME)
        return true;
    return step->end_ms >= attempt->end_ms - JOB_END_MS;
}

static void add_event(struct job *job, struct step *step, const struct event *event)
{
    struct event *copy = ARENA_COPY(&job->arena, *event);

    copy->order = job->event_count++;
    list_add(step->arena, &step->events, copy);
}

/* The job's output is taken to be its last attempt's, so that attempt shares the output's step. */
static struct step *step_with_no_number(struct job *job, int64_t restart, bool is_last)
{
    if (!is_last)
        return job_earlier_attempt(job, job->id, restart);

    struct step *step = job_step(job, job->id, -1, -1, 0);
    if (restart > 0)
        step->restart = restart;
    return step;
}

static void add_ending(struct job *job, const struct attempt *attempt, const struct list *steps,
                       bool is_last)
{
    struct event ending;
    bool has_step = false;

    if (!make_ending(attempt, &ending))
        return;
    FOR_EACH (struct step, step, *steps)
        if (was_ended_by(step, attempt, &ending)) {
            add_event(job, step, &ending);
            has_step = true;
        }
    if (has_step)
        return;

    struct step *step = step_with_no_number(job, job->last_restart, is_last);
    step->end_ms = attempt->end_ms;
    step->slurm_state = attempt->state;
    add_event(job, step, &ending);
}

void add_attempts(struct job *job, const struct job_state *state)
{
    const struct attempt *last = job_state_last_attempt(state);
    int64_t restart = (int64_t)(state->requeue_count + 1 - state->attempts.count);

    FOR_EACH (const struct attempt, attempt, state->attempts) {
        struct list steps = find_steps(job, state, attempt);
        const struct step *step = list_first(&steps);

        /* A job that was cancelled as it waited has no start. */
        if (attempt->start_ms == NO_TIME && restart > 0)
            break;
        if (step && step->restart >= 0)
            restart = step->restart;
        job->last_restart = restart++;
        FOR_EACH (struct step, own, steps) {
            own->slurm_state = attempt->state;
            own->slurm_end_ms = attempt->end_ms;
        }
        add_ending(job, attempt, &steps, attempt == last);
    }
    job->slurm_state = last->state;
    /* A job with no line to go by still gets its report. */
    if (!job->has_logs)
        step_with_no_number(job, job->last_restart, true)->slurm_state = last->state;
    FOR_EACH (struct step, step, job->steps)
        if (step->is_rest_of_job && !step->slurm_state)
            step->slurm_state = last->state;
}
