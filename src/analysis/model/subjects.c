/*
 * Finds the process behind each event. No line says all of rank, task, pid and host, so what one
 * line ties together serves for the others.
 */
#include "event.h"

/* Stands for the process behind a pid that several hosts have. */
static struct process several;

struct ties {
    struct step *step;
    struct table by_pid;
    struct table task_hosts;  /* By task number. */
    struct table rank_tasks;  /* A subject with that rank and a task. */
    struct table group_hosts; /* By the first rank of a launcher's workers. */
    bool has_several_layouts; /* Lines put one task on two hosts, so they are of several steps. */
};

/* NULL for a name that means nothing elsewhere, and for an address that no host has claimed. */
static struct host *find_host(struct step *step, struct span name)
{
    if (!name.size || span_starts_with(name, SPAN("localhost")))
        return NULL;

    struct host *host = step_resolve(step, step_nameless_host(step), name);
    if (!host->outside)
        return has_name(host) ? host : NULL;
    if (host->unclaimed)
        return NULL;
    return step_host(step, span_take_until(&name, '.'));
}

static void tie_pid(struct ties *ties, int64_t pid, struct process *process)
{
    void **place = table_place(ties->step->arena, &ties->by_pid, NUMBER_KEY(pid));

    if (!*place)
        *place = process;
    if (*place != process)
        *place = &several;
}

static struct process *find_by_pid(const struct ties *ties, const struct host *host, int64_t pid)
{
    if (pid < 0)
        return NULL;
    struct process *process = host ? host_find_process(host, pid) : NULL;

    if (!process)
        process = table_find(&ties->by_pid, NUMBER_KEY(pid));
    if (!process || process == &several)
        return NULL;
    if (host && process->host != host)
        return NULL;
    return process;
}

static void learn_from_model(struct ties *ties)
{
    struct step *step = ties->step;

    FOR_EACH (struct process, process, step->processes)
        if (process->pid >= 0)
            tie_pid(ties, process->pid, process);
    FOR_EACH (const struct task, task, step->tasks)
        if (!task->is_script)
            table_set(step->arena, &ties->task_hosts, NUMBER_KEY(task->number), task->host);
}

static bool has_both_ranks(const struct subject *subject)
{
    return subject->rank >= 0 && subject->local_rank >= 0;
}

static void learn_host(struct ties *ties, const struct subject *subject)
{
    struct step *step = ties->step;
    struct host *host = find_host(step, subject->host);
    struct process *process = find_by_pid(ties, host, subject->pid);

    if (process)
        host = process->host;
    if (!host)
        return;
    if (subject->task >= 0) {
        void **place = table_place(step->arena, &ties->task_hosts, NUMBER_KEY(subject->task));

        ties->has_several_layouts |= *place && *place != host && !step->has_records;
        *place = host;
    }
    if (has_both_ranks(subject))
        table_set(step->arena, &ties->group_hosts, NUMBER_KEY(subject->rank - subject->local_rank),
                  host);
}

/* With no records, tasks are ranks if there is no launcher and their numbers reach as far. */
static void learn_from_events(struct ties *ties)
{
    struct step *step = ties->step;
    int64_t last_task = -1;
    int64_t last_rank = -1;
    bool has_launcher = false;

    FOR_EACH (const struct event, event, step->events) {
        const struct subject *subject = &event->subject;

        learn_host(ties, subject);
        if (subject->rank >= 0 && subject->task >= 0) {
            table_set(step->arena, &ties->rank_tasks, NUMBER_KEY(subject->rank), subject);
            has_launcher |= subject->rank != subject->task;
        }
        last_task = MAX(last_task, subject->task);
        last_rank = MAX(last_rank, subject->rank);
        has_launcher |= event->type == EVENT_WORKER_EXIT;
    }
    if (ties->has_several_layouts)
        ties->task_hosts = ties->group_hosts = (struct table){0};
    if (has_launcher || ties->has_several_layouts)
        step->tasks_are_ranks = false;
    else if (!step->has_records)
        step->tasks_are_ranks = last_rank >= 0 && last_task >= last_rank;
}

static struct host *guess_host(const struct ties *ties, const struct subject *subject, int64_t task)
{
    struct host *host = find_host(ties->step, subject->host);

    if (!host && task >= 0)
        host = table_find(&ties->task_hosts, NUMBER_KEY(task));
    if (!host && has_both_ranks(subject))
        host = table_find(&ties->group_hosts, NUMBER_KEY(subject->rank - subject->local_rank));
    return host;
}

static struct process *find_rank(struct ties *ties, const struct subject *subject, int64_t rank)
{
    struct step *step = ties->step;
    const struct subject *labelled = table_find(&ties->rank_tasks, NUMBER_KEY(rank));
    int64_t task = step->tasks_are_ranks ? rank : subject->task;
    struct process *process = step_find_rank(step, rank);

    if (labelled)
        task = labelled->task;

    struct host *host = guess_host(ties, subject, task);
    if (!process) {
        process = find_by_pid(ties, host, subject->pid);
        if (!process || process->rank >= 0)
            process = process_new(step, host ? host : step_nameless_host(step), -1);
        step_give_rank(step, process, rank);
    }
    if (!has_name(process->host) && host)
        process->host = host;
    if (has_name(process->host))
        step_give_task(step, process, task);
    if (subject->pid >= 0 && !find_by_pid(ties, host, subject->pid))
        tie_pid(ties, subject->pid, process);
    return process;
}

static struct process *find_unranked(struct ties *ties, const struct subject *subject)
{
    struct step *step = ties->step;
    struct host *host = guess_host(ties, subject, subject->task);
    struct process *process = find_by_pid(ties, host, subject->pid);

    /* A restarted worker has a new pid, and is still the same rank. */
    if (process)
        return process->rank >= 0 ? step_find_rank(step, process->rank) : process;
    bool names_task_alone = subject->task >= 0 && subject->pid < 0;

    if (names_task_alone && step->tasks_are_ranks)
        return find_rank(ties, subject, subject->task);
    if (!host)
        host = step_nameless_host(step);

    const int64_t identity[] = {subject->pid, subject->task};
    void **place = table_place(step->arena, &host->table,
                               (struct key){ties, 0, {(const char *)identity, sizeof identity}});
    if (!*place) {
        process = *place = process_new(step, host, subject->pid);
        if (subject->task >= 0)
            process->task = step_task(step, host, subject->task);
    }
    return *place;
}

void subjects_settle(struct step *step)
{
    struct ties ties = {.step = step};

    if (!step->events.count)
        return;
    learn_from_model(&ties);
    learn_from_events(&ties);
    FOR_EACH (struct event, event, step->events)
        if (event->subject.rank >= 0)
            event->process = find_rank(&ties, &event->subject, event->subject.rank);
    FOR_EACH (struct event, event, step->events) {
        if (event->subject.rank < 0)
            event->process = find_unranked(&ties, &event->subject);
        if (event->type == EVENT_STORE_ABSENT)
            event->peer = find_host(step, event->text);
    }
}
