/*
 * A job's output seldom says which step a line is from. But a step's lines come before srun's
 * report of its end, so the output is read backwards, from each line that can be tied to a step.
 * And no line is of a step that began after it, which place.c can often tell.
 */
#include "event.h"
#include "job.h"
#include "place.h"
#include "thresholds.h"

#include "nccld/log_name.h"

/*
 * Steps times events, in about a second. That allows 5,000 steps with 6,000 events, and keeps a
 * forged log from stalling root's report. Host lists may be searched for as many names.
 */
#define WORK_LIMIT 30000000

struct failure {
    struct step *step;
    const struct task *task;
    const void *reader; /* The pass through a file that last met its report. */
};

struct joining {
    struct job *job;
    struct list steps;            /* Those with a number, as they began. */
    struct table by_number;       /* Lists of steps: the attempts at each. */
    struct table by_pid;          /* Steps: the last that had such a process. */
    struct table by_exit;         /* Lists of failures, by task and status, the earliest first. */
    struct table exits;           /* The tasks whose end a step has recorded, by step and number. */
    struct list unsuccessful;     /* Steps, as they began. */
    struct step *last;            /* The last of those that the script did not get over. */
    int64_t *names_left;          /* For step_lists_node. */
    const struct step *last_good; /* The last that ran NCCL and succeeded, or NULL. */
    int64_t id;
    bool is_heterogeneous;
};

static struct key exit_key(int64_t task, int64_t code, int64_t signal)
{
    uint16_t status = (uint16_t)(signal > 0 ? -signal : code);

    return NUMBER_KEY(task << 16 | status);
}

static struct key task_key(const struct step *step, int64_t task)
{
    return (struct key){.scope = step, .number = (uint64_t)task};
}

static void index_step(struct joining *joining, struct step *step, struct list *failures)
{
    struct arena *arena = &joining->job->arena;

    joining->id = step->job;
    joining->is_heterogeneous |= step->has_records && step->header.het_job >= 0;
    list_add(arena,
             table_item(arena, &joining->by_number, NUMBER_KEY(step->id), sizeof(struct list)),
             step);
    FOR_EACH (const struct process, process, step->processes)
        table_set(arena, &joining->by_pid, NUMBER_KEY(process->pid), step);
    FOR_EACH (const struct task, task, step->tasks) {
        if (task->is_script || !task->ending)
            continue;
        table_add(arena, &joining->exits, task_key(step, task->number));
        if (ended_badly(task->ending))
            LIST_ADD_COPY(arena, failures, (struct failure){step, task, NULL});
    }
    if (step_has_succeeded(step))
        return;
    list_add_once(arena, &joining->unsuccessful, step);
    step->ran_nccl_without_success = step->has_records && step_ran_nccl(step);
    if (!step->was_passed_over && !step->precedes_good_step)
        joining->last = step;
}

static struct sort_key by_end(const void *item)
{
    const struct failure *failure = item;

    return SORT_KEY(failure->task->ending->time.ms, failure->step->id);
}

static void index_steps(struct joining *joining)
{
    struct arena *arena = &joining->job->arena;
    struct list failures = {0};

    FOR_EACH (struct step, step, joining->job->steps)
        if (step->id >= 0 && !is_part_of_another(step))
            list_add(arena, &joining->steps, step);
    list_sort_by(&joining->steps, step_by_start);
    FOR_EACH (struct step, step, joining->steps)
        index_step(joining, step, &failures);
    list_sort_by(&failures, by_end);
    FOR_EACH (struct failure, failure, failures) {
        const struct ending *ending = failure->task->ending;
        struct key key = exit_key(failure->task->number, ending->code, ending->signal);

        list_add(arena, table_item(arena, &joining->by_exit, key, sizeof(struct list)), failure);
    }
}

/* For what no step with a log accounts for: a step with no NCCL, or the script itself. */
static struct step *rest_of_job(const struct joining *joining)
{
    struct step *rest = job_step(joining->job, joining->id, -1, -1, 0);

    rest->is_rest_of_job = joining->job->has_records;
    return rest;
}

/* srun reports each task's failure once, so each report uses up one step's. */
static struct step *take_step_by_exit(const struct joining *joining, const struct place *place,
                                      const struct event *event)
{
    const struct subject *subject = &event->subject;
    const struct list *failures =
        table_find(&joining->by_exit, exit_key(subject->task, event->code, event->signal));
    struct failure *best = NULL;

    for (size_t i = failures ? failures->count : 0; i-- > 0;) {
        struct failure *failure = failures->items[i];

        if (failure->reader == place || !has_begun(place, failure->step))
            continue;
        if (subject->host.size &&
            step_find_host(failure->step, subject->host) != failure->task->host)
            continue;

        /* Steps may each write to a file of their own. */
        bool is_sure = !place->running || writes_here(place, failure->step);
        if (!best || is_sure)
            best = failure;
        if (is_sure)
            break;
    }
    if (!best)
        return NULL;
    best->reader = place;
    return best->step;
}

/* For a report of srun's that fits no failure: the step's records show that it is not about it. */
static bool rules_out(const struct joining *joining, struct step *step, const struct event *report)
{
    int64_t task_count = step->header.task_count;

    if (step->id == LOG_STEP_BATCH)
        return true;
    if (joining->is_heterogeneous)
        return false;
    if (task_count > 0 && report->subject.task >= task_count)
        return true;
    if (table_find(&joining->exits, task_key(step, report->subject.task)))
        return true;
    if (!report->subject.host.size || !step->node_lists.count)
        return false;
    return !step_lists_node(step, report->subject.host, joining->names_left);
}

static bool all_rule_out(const struct joining *joining, const struct event *report)
{
    FOR_EACH (struct step, step, joining->steps)
        if (!rules_out(joining, step, report))
            return false;
    return true;
}

/*
 * In a file that a later job may have added to, a report that cannot be of this job's steps shows
 * that one has. This job's part then ended with the last line of Slurm's about it.
 */
static size_t count_own_events(const struct joining *joining, const struct list *events)
{
    const struct place *place =
        place_at_end(&joining->job->arena, &joining->steps, list_first(events));
    size_t sure_count = 0;

    for (size_t i = 0; i < events->count; i++) {
        const struct event *event = events->items[i];

        if (event->job == joining->id)
            sure_count = i + 1;
        if (!event->is_in_shared_file || event->type != EVENT_TASK_EXIT)
            continue;
        if (!take_step_by_exit(joining, place, event) && all_rule_out(joining, event))
            return sure_count;
        sure_count = i + 1;
    }
    return events->count;
}

static struct step *find_numbered_step(const struct joining *joining, const struct place *place,
                                       int64_t number)
{
    const struct list *attempts = table_find(&joining->by_number, NUMBER_KEY(number));
    struct step *found = NULL;

    if (attempts)
        FOR_EACH (struct step, step, *attempts)
            if (has_begun(place, step))
                found = step;
    return found ? found : rest_of_job(joining);
}

static struct step *find_tied_step(const struct joining *joining, const struct place *place,
                                   const struct event *event)
{
    struct step *step = NULL;

    if (event->job && is_launched_step(event->step))
        return find_numbered_step(joining, place, event->step);
    if (event->subject.pid >= 0)
        step = table_find(&joining->by_pid, NUMBER_KEY(event->subject.pid));
    if (has_begun(place, step))
        return step;
    return event->type == EVENT_TASK_EXIT ? take_step_by_exit(joining, place, event) : NULL;
}

static void add_to_step(struct step *step, const struct event *event)
{
    list_add(step->arena, &step->events, event);
}

/* The end of an attempt at the job is that of every step that was still running. */
static void share_out(const struct joining *joining, const struct place *place,
                      const struct event *event)
{
    const struct step *last = list_last(&joining->steps);
    int64_t restart = place_restart(place);
    int64_t end_ms = NO_TIME;
    bool is_shared = false;

    FOR_EACH (const struct step, step, joining->steps)
        if (step->restart == restart)
            end_ms = MAX(end_ms, step->end_ms);
    FOR_EACH (struct step, step, joining->unsuccessful) {
        if (step->restart != restart || step->was_followed)
            continue;
        if (step->end_ms != NO_TIME && step->end_ms < end_ms - JOB_END_MS)
            continue;
        LIST_ADD_COPY(step->arena, &step->events, *event);
        is_shared = true;
    }
    if (is_shared)
        return;
    if (last && restart < last->restart)
        add_to_step(job_earlier_attempt(joining->job, joining->id, restart), event);
    else
        add_to_step(rest_of_job(joining), event);
}

/* What follows a step's start is its own, if it failed. Else it may be the script's. */
static struct step *guess_step(const struct joining *joining, const struct place *place)
{
    struct step *last = joining->last;

    if (place->running && list_holds(&joining->unsuccessful, place->running))
        return place->running;
    if (!last || !last->ran_nccl_without_success || !has_begun(place, last))
        return rest_of_job(joining);
    /* It may write here through a pipe, or beside the good step. */
    if (!writes_here(place, last) || (place->running && steps_overlap(last, place->running)))
        return last;
    return rest_of_job(joining);
}

/* `next` is the step of the event that follows it in its file, or NULL. */
static struct step *find_step(const struct joining *joining, struct place *place,
                              const struct event *event, struct step *next)
{
    bool has_passed_start = place_move_back(place, event);
    struct step *tied = find_tied_step(joining, place, event);

    if (tied)
        return tied;
    if (!next || (has_passed_start && !(is_launched_step(next->id) && has_begun(place, next))))
        next = guess_step(joining, place);
    if (event->type == EVENT_TASK_EXIT && rules_out(joining, next, event))
        return rest_of_job(joining);
    return next;
}

/* Its step does not follow from where it stands in the output. */
static bool add_to_own_place(struct job *job, struct event *event)
{
    if (!job->has_records)
        return false;
    if (event->type != EVENT_LOG_LOST)
        return job_add_by_time(job, event);
    FOR_EACH (struct step, step, job->steps)
        if (step->has_records)
            LIST_ADD_COPY(step->arena, &step->events, *event);
    return true;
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

/* Where an event goes, unless it has a place of its own. `step` is NULL if it is left out. */
struct answer {
    struct step *step;
    struct place place;
};

static struct answer *find_answers(const struct joining *joining, const struct list *events,
                                   size_t count)
{
    struct answer *answers = arena_alloc(&joining->job->arena, count * sizeof *answers);
    const struct event *first = list_first(events);
    struct place *place = place_at_end(&joining->job->arena, &joining->steps, first);
    struct step *current = joining->last;
    bool is_other_jobs = false;

    /* Where the steps' starts are known, they tell more. */
    if (first->is_in_shared_file || (current && writes_here(place, current)))
        current = NULL;
    for (size_t i = count; i-- > 0;) {
        const struct event *event = events->items[i];

        is_other_jobs = is_of_other_job(joining, event, is_other_jobs);
        if (is_other_jobs || event->type == EVENT_VERDICT)
            continue;
        current = find_step(joining, place, event, current);
        /* A script may print an earlier job's output before its first srun. */
        is_other_jobs = event->type == EVENT_TASK_EXIT && is_before_first_srun(place);
        if (!is_other_jobs && !repeats_component_log(current, event))
            answers[i] = (struct answer){current, *place};
    }
    return answers;
}

/* What has no log has no time, but its place tells what followed. */
static bool did_job_go_on(const struct joining *joining, const struct place *place)
{
    if (is_before_first_srun(place))
        return true;
    return joining->last_good && !has_begun(place, joining->last_good);
}

static void join_file(const struct joining *joining, const struct list *events)
{
    size_t count = count_own_events(joining, events);
    const struct answer *answers = find_answers(joining, events, count);

    if (count < events->count) {
        const struct event *first = events->items[count];

        joining->job->has_doubtful_failure = true;
        joining->job->left_out = arena_printf(
            &joining->job->arena, "left out a failure at the end of %s, which may be a later job's",
            first->evidence.file);
        rest_of_job(joining);
    }
    for (size_t i = 0; i < count; i++) {
        struct event *event = events->items[i];
        struct step *step = answers[i].step;

        if (add_to_own_place(joining->job, event) || !step)
            continue;
        if (event->is_of_job)
            share_out(joining, &answers[i].place, event);
        else
            add_to_step(step, event);
        if (step->id < 0 && (event->type == EVENT_TASK_EXIT || event->is_fatal))
            step->precedes_good_step = did_job_go_on(joining, &answers[i].place);
    }
}

/* At most. A copy counts by its size, so that the limit bounds memory too. */
static int64_t find_work(const struct joining *joining, const struct event *event, int64_t hosts)
{
    int64_t steps = (int64_t)joining->steps.count;

    if (event->is_of_job || event->type == EVENT_LOG_LOST)
        return steps * (int64_t)sizeof *event / 4;
    return event->type == EVENT_KERNEL ? steps + hosts : steps;
}

void job_join_events(struct job *job, const struct step *last_good)
{
    int64_t names_left = WORK_LIMIT;
    struct joining joining = {job, .names_left = &names_left, .last_good = last_good,
                              .id = job->id};
    struct list of_file = {0};
    int64_t hosts = 0;
    int64_t work = 0;

    index_steps(&joining);
    FOR_EACH (const struct step, step, job->steps)
        hosts += (int64_t)step->hosts.count;
    for (size_t i = 0; i < job->events.count && work <= WORK_LIMIT; i++) {
        const struct event *event = job->events.items[i];
        const struct event *next = job->events.items[i + 1];

        work += find_work(&joining, event, hosts);
        list_add(&job->arena, &of_file, event);
        if (next && next->evidence.file == event->evidence.file && work <= WORK_LIMIT)
            continue;
        join_file(&joining, &of_file);
        of_file = (struct list){0};
    }
    job->has_lost_events |= work > WORK_LIMIT;
    job->events = (struct list){0};
}
