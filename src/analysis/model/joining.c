/*
 * A job's output seldom says which step a line is from. But a step's lines come before srun's
 * report of its end, so the output is read backwards, from each line that can be tied to a step.
 */
#include "event.h"
#include "job.h"
#include "thresholds.h"

#include "nccld/log_name.h"

struct joining {
    struct job *job;
    struct table by_number; /* Steps: the last attempt at each. */
    struct table by_pid;    /* Steps: the last that had such a process. */
    struct table by_exit;   /* Lists of steps, by a task that failed in them and how. */
    struct step *last;      /* The one that began last, of those that did not succeed. */
    int64_t id, end_ms;
    bool is_heterogeneous;
};

static struct key exit_key(int64_t task, int64_t code, int64_t signal)
{
    uint16_t status = (uint16_t)(signal > 0 ? -signal : code);

    return NUMBER_KEY(task << 16 | status);
}

static void index_step(struct joining *joining, struct step *step)
{
    struct arena *arena = &joining->job->arena;

    joining->id = step->job;
    joining->is_heterogeneous |= step->has_records && step->header.het_job >= 0;
    table_set(arena, &joining->by_number, NUMBER_KEY(step->id), step);
    FOR_EACH (const struct process, process, step->processes)
        table_set(arena, &joining->by_pid, NUMBER_KEY(process->pid), step);
    FOR_EACH (const struct task, task, step->tasks) {
        const struct ending *ending = task->ending;

        if (task->is_script || !ended_badly(ending))
            continue;

        struct key key = exit_key(task->number, ending->code, ending->signal);
        list_add(arena, table_item(arena, &joining->by_exit, key, sizeof(struct list)), step);
    }
    joining->end_ms = MAX(joining->end_ms, step->end_ms);
    if (!step_has_succeeded(step) && !step->was_passed_over)
        joining->last = step;
}

static struct sort_key by_start(const void *item)
{
    const struct step *step = item;

    return SORT_KEY(step->header.start_ms, step->id);
}

static void index_steps(struct joining *joining)
{
    struct list steps = {0};

    FOR_EACH (struct step, step, joining->job->steps)
        if (step->id >= 0 && !is_part_of_another(step))
            list_add(&joining->job->arena, &steps, step);
    list_sort_by(&steps, by_start);
    FOR_EACH (struct step, step, steps)
        index_step(joining, step);
}

/* For what no step with a log accounts for: a step with no NCCL, or the script itself. */
static struct step *rest_of_job(const struct joining *joining)
{
    struct step *rest = job_step(joining->job, joining->id, -1, -1, 0);

    rest->is_rest_of_job = joining->job->has_records;
    return rest;
}

/* srun reports each task's failure once, so each report uses up one step's. */
static struct step *take_step_by_exit(const struct joining *joining, const struct event *event)
{
    struct list *steps =
        table_find(&joining->by_exit, exit_key(event->subject.task, event->code, event->signal));

    if (!steps || !steps->count)
        return NULL;
    return steps->items[--steps->count];
}

static bool is_launched_step(int64_t id)
{
    return id >= 0 && id != LOG_STEP_BATCH;
}

static struct step *find_tied_step(const struct joining *joining, const struct event *event)
{
    struct step *step = NULL;

    if (event->job && is_launched_step(event->step)) {
        step = table_find(&joining->by_number, NUMBER_KEY(event->step));
        return step ? step : rest_of_job(joining);
    }
    if (event->subject.pid >= 0)
        step = table_find(&joining->by_pid, NUMBER_KEY(event->subject.pid));
    if (!step && event->type == EVENT_TASK_EXIT)
        step = take_step_by_exit(joining, event);
    return step;
}

static void add_to_step(struct step *step, const struct event *event)
{
    list_add(step->arena, &step->events, event);
}

static bool ran_at(const struct step *step, int64_t time_ms)
{
    if (!step->has_records || time_ms < step->header.start_ms - DATE_DOUBT_MS)
        return false;
    return step->end_ms == NO_TIME || time_ms <= step_last_ms(step) + DATE_DOUBT_MS;
}

/* A line with a date of its own, as in a node's journal, belongs to the step that ran then. */
static void add_by_date(struct job *job, const struct event *event)
{
    struct step *found = NULL;

    FOR_EACH (struct step, step, job->steps) {
        if (!ran_at(step, event->dates_ms[0]) && !ran_at(step, event->dates_ms[1]))
            continue;
        bool may_have_suffered = step_ran_nccl(step) && !step_has_succeeded(step);

        if (!found || may_have_suffered)
            found = step;
    }
    if (found)
        add_to_step(found, event);
    else
        job->untimely_count++;
}

static bool ran_until_job_ended(const struct joining *joining, const struct step *step)
{
    if (step->id < 0 || step_has_succeeded(step))
        return false;
    if (!joining->last || step->restart != joining->last->restart)
        return false;
    return step->end_ms == NO_TIME || step->end_ms >= joining->end_ms - JOB_END_MS;
}

/* The job's end is that of every step that was still running. */
static void share_out(const struct joining *joining, const struct event *event)
{
    bool shared = false;

    FOR_EACH (struct step, step, joining->job->steps)
        if (ran_until_job_ended(joining, step)) {
            LIST_ADD_COPY(step->arena, &step->events, *event);
            shared = true;
        }
    if (!shared)
        add_to_step(rest_of_job(joining), event);
}

/* `next` is the step of the event that follows it in its file, or NULL. */
static struct step *find_step(const struct joining *joining, const struct event *event,
                              struct step *next)
{
    struct step *tied = find_tied_step(joining, event);

    if (tied)
        return tied;
    if (!next)
        return rest_of_job(joining);
    /* srun's tasks are no part of the batch step. */
    if (next->id == LOG_STEP_BATCH && event->type == EVENT_TASK_EXIT)
        return rest_of_job(joining);
    return next;
}

/* Its step does not follow from where it stands in the output. */
static bool has_own_place(const struct job *job, const struct event *event)
{
    return job->has_records && (event->dates_ms[0] || event->type == EVENT_LOG_LOST);
}

static void add_to_own_place(struct job *job, const struct event *event)
{
    if (event->dates_ms[0]) {
        add_by_date(job, event);
        return;
    }
    FOR_EACH (struct step, step, job->steps)
        if (step->has_records)
            LIST_ADD_COPY(step->arena, &step->events, *event);
}

/* srun numbers each component's tasks from 0, and the logs count through all of them. */
static bool repeats_component_log(struct step *step, const struct event *event)
{
    if (!step || event->type != EVENT_TASK_EXIT || !step->has_records || step->header.het_job < 0)
        return false;

    const struct host *host = step_find_host(step, event->subject.host);
    return host && host_is_over(host);
}

/* Several jobs may append to one file. `was_so` is the answer for the line after this one. */
static bool is_of_other_job(const struct joining *joining, const struct event *event, bool was_so)
{
    const struct job *job = joining->job;

    if (joining->is_heterogeneous)
        return false;
    /* Only records are sure to tell which task of an array this is. */
    if (event->type == EVENT_VERDICT && job->label && job->has_records)
        return !span_equals(event->text, span_of(job->label));
    if (event->job)
        return event->job != joining->id;
    return was_so;
}

static void join_events(struct job *job)
{
    struct joining joining = {.job = job, .id = job->id};

    index_steps(&joining);

    struct step **steps = arena_alloc(&job->arena, job->events.count * sizeof(void *));
    struct step *current = NULL;
    const char *file = NULL;
    bool is_other_jobs = false;
    for (size_t i = job->events.count; i-- > 0;) {
        const struct event *event = job->events.items[i];

        if (event->evidence.file != file) {
            file = event->evidence.file;
            current = joining.last;
            is_other_jobs = false;
        }
        is_other_jobs = is_of_other_job(&joining, event, is_other_jobs);
        if (is_other_jobs || event->type == EVENT_VERDICT)
            continue;
        if (has_own_place(job, event))
            continue;
        current = find_step(&joining, event, current);
        if (!repeats_component_log(current, event))
            steps[i] = current;
    }
    for (size_t i = 0; i < job->events.count; i++) {
        const struct event *event = job->events.items[i];

        if (has_own_place(job, event))
            add_to_own_place(job, event);
        else if (steps[i] && event->is_of_job)
            share_out(&joining, event);
        else if (steps[i])
            add_to_step(steps[i], event);
    }
    job->events = (struct list){0};
}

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

void job_join_output(struct job *job)
{
    const struct step *last = job_last_attempt(job);

    FOR_EACH (struct step, step, job->steps) {
        if (step->id == LOG_STEP_BATCH || !step->has_records || step->end_ms == NO_TIME)
            continue;
        if (step->job == last->job && step->restart == last->restart)
            step->was_passed_over = step->end_ms < last->header.start_ms && !step_ran_nccl(step);
    }
    if (job->events.count)
        join_events(job);
    for (size_t i = 0; i < job->steps.count; i++)
        defer_script(job, i);
}
