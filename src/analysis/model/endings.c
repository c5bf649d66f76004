/*
 * Gives each task and each worker its one ending, and the step its outcome. There are three
 * witnesses: Slurm's `exit` record, the `gone` record of a process, and the lines of srun and of
 * launchers. A record has a time and is the better witness, and a line then only goes with it.
 *
 * The step's deaths are the endings that are failures, each told once: a launcher that exits
 * because its worker died is left out, and so are the workers that it then asks to end.
 */
#include "event.h"
#include "job.h"
#include "signals.h"

#include <signal.h>

static enum manner find_manner(int64_t status)
{
    int64_t signal = -status;

    if (status > SHELL_SIGNAL_BASE && status <= SHELL_SIGNAL_BASE + SIGSYS)
        signal = status - SHELL_SIGNAL_BASE;
    if (status == 0)
        return MANNER_SUCCESS;
    if (signal < 0 || signal == SIGABRT)
        return MANNER_EXIT;
    if (signal == SIGKILL)
        return MANNER_KILL;
    return is_polite_signal(signal) ? MANNER_TERM : MANNER_CRASH;
}

struct ending *ending_new(struct step *step, int64_t status, struct moment time,
                          struct evidence evidence)
{
    struct ending *ending = arena_alloc(step->arena, sizeof *ending);

    *ending = (struct ending){find_manner(status), status, -1, time, .evidence = evidence};
    if (status < 0) {
        ending->code = -1;
        ending->signal = -status;
    }
    return ending;
}

struct moment step_first_death(const struct step *step)
{
    const struct ending *first = list_first(&step->deaths);

    return first ? first->time : NO_MOMENT;
}

const struct ending *first_death_on(const struct step *step, const struct host *host)
{
    FOR_EACH (const struct ending, death, step->deaths)
        if (death->time.host == host)
            return death;
    return NULL;
}

const struct ending *step_cancellation(const struct step *step)
{
    const struct ending *first = list_first(&step->deaths);

    return is_cancelled(first) && has_time(first) ? first : NULL;
}

bool is_after_cancellation(const struct step *step, struct moment time)
{
    return step_cancellation(step) && surely_before(step_first_death(step), time);
}

const struct ending *step_failed_task(const struct step *step)
{
    const struct ending *first = NULL;

    FOR_EACH (const struct task, task, step->tasks) {
        if (!ended_badly(task->ending) || !has_time(task->ending))
            continue;
        if (!first || moment_order(task->ending->time) < moment_order(first->time))
            first = task->ending;
    }
    return first;
}

static void add_death(struct step *step, struct ending *ending)
{
    const struct process *worker = list_first(&ending->processes);

    if (!ended_badly(ending))
        return;
    if (ending->is_of_worker && worker && was_restarted(step, worker))
        list_add(step->arena, &step->restarted_deaths, ending);
    else if (!ending->is_of_worker || ending->manner != MANNER_TERM)
        list_add(step->arena, &step->deaths, ending);
}

/* False if it has a report already. */
static bool attach_report(struct step *step, const struct event *report, struct ending **ending)
{
    if (!*ending)
        *ending = ending_new(step, report->signal ? -report->signal : report->code,
                             (struct moment){NO_TIME, report->process->host}, report->evidence);
    if ((*ending)->report)
        return false;
    (*ending)->report = report;
    return true;
}

static void take_task_report(struct step *step, const struct event *report)
{
    struct task *task = report->process->task;

    if (task && attach_report(step, report, &task->ending))
        list_add(step->arena, &task->ending->processes, report->process);
}

static void take_worker_report(struct step *step, const struct event *report)
{
    struct ending *of_nobody = NULL;

    if (report->subject.rank >= 0 || report->subject.pid >= 0) {
        attach_report(step, report, &report->process->ending);
        return;
    }
    attach_report(step, report, &of_nobody);
    of_nobody->is_of_worker = true;
    of_nobody->task = report->process->task;
    add_death(step, of_nobody);
}

static bool is_whole_task(const struct step *step, const struct process *process)
{
    const struct task *task = process->task;

    if (!task || !task->ending)
        return false;
    if (task->is_script || task->processes.count != 1)
        return false;
    if (process != list_first(&task->processes))
        return false;
    if (!process->ending)
        return step->tasks_are_ranks;
    return have_same_status(process->ending, task->ending);
}

static void settle_worker(struct step *step, struct process *process)
{
    if (is_whole_task(step, process)) {
        process->ending = process->task->ending;
        return;
    }
    if (!process->ending)
        return;
    process->ending->is_of_worker = true;
    process->ending->task = process->task;
    list_add(step->arena, &process->ending->processes, process);
    /* Where the plugin missed some ends, no worker is known to have been the first. */
    if (!step->has_missed_ends || process->ending->report)
        add_death(step, process->ending);
}

/* It has a record of a failure, and its rank was not started again. */
static bool has_failed_for_good(const struct step *step, const struct process *process)
{
    if (!ended_badly(process->ending) || !has_time(process->ending))
        return false;
    return !was_restarted(step, process);
}

/* A launcher or a shell passes a worker's failure on as its own exit code. */
static bool is_echo(const struct step *step, const struct task *task)
{
    if (task->ending->code <= 0 || step->has_missed_ends)
        return false;
    FOR_EACH (const struct process, process, task->processes) {
        const struct ending *ending = process->ending;

        if (!has_failed_for_good(step, process) || !ending->is_of_worker)
            continue;
        if (ending->manner != MANNER_TERM && !surely_before(task->ending->time, ending->time))
            return true;
    }
    return false;
}

static void settle_task(struct step *step, struct task *task)
{
    task->ending->task = task;
    FOR_EACH (const struct process, process, task->processes)
        list_add_once(step->arena, &task->ending->processes, process);
    if (!is_echo(step, task))
        add_death(step, task->ending);
}

static struct sort_key by_time(const void *item)
{
    const struct ending *death = item;

    if (!has_time(death) && death->report)
        return SORT_KEY(INT64_MAX, (int64_t)death->report->order);
    return SORT_KEY(moment_order(death->time), (int64_t)death->evidence.line);
}

static bool has_failed_task(const struct step *step)
{
    FOR_EACH (const struct task, task, step->tasks)
        if (ended_badly(task->ending))
            return true;
    return false;
}

static bool is_said_to_have_failed(const struct step *step)
{
    if (first_event(step, EVENT_SLURM_END) || first_event(step, EVENT_JOB_FAILED))
        return true;
    /* Records tell whether a launcher went on, but mpirun's daemons exit with 0 in any case. */
    if (step->has_records && !step->has_script_ranks)
        return false;
    return first_event(step, EVENT_WORKER_EXIT) != NULL;
}

/* mpirun's daemons end their workers and exit with 0, and only the script's status tells why. */
static bool may_have_failed_elsewhere(const struct step *step)
{
    FOR_EACH (const struct host, host, step->hosts)
        if (host->runs_script && !host->log.exit_count)
            return true;
    return find_missing_hosts(step).count > 0;
}

/*
 * Every task exited with 0, as `train; echo done` does whatever becomes of train. But programs also
 * kill their own helpers, and those may answer with an exit code.
 */
static enum outcome judge_by_workers(const struct step *step)
{
    const struct ending *first = NULL;
    bool some_succeeded = false;
    size_t failures = 0;

    FOR_EACH (const struct process, process, step->processes) {
        const struct ending *ending = process->ending;

        some_succeeded |= ended_in(ending, MANNER_SUCCESS);
        if (!has_failed_for_good(step, process))
            continue;
        failures += !is_cancelled(ending);
        if (!first || moment_order(ending->time) < moment_order(first->time))
            first = ending;
    }
    if (!first)
        return OUTCOME_SUCCEEDED;
    bool is_mixed = failures && some_succeeded;

    if (first->manner == MANNER_TERM && !is_mixed)
        return may_have_failed_elsewhere(step) ? OUTCOME_UNRECORDED : OUTCOME_SUCCEEDED;
    if (first->manner == MANNER_CRASH || first->signal == SIGABRT)
        return OUTCOME_FAILED;
    if (some_succeeded)
        return failures ? OUTCOME_UNRECORDED : OUTCOME_SUCCEEDED;
    return failures ? OUTCOME_FAILED : OUTCOME_UNRECORDED;
}

static bool may_still_run(const struct step *step, const struct host *host)
{
    if (!host->log.has_records || host_is_over(host))
        return false;
    if (slurm_says(step, "COMPLETED"))
        return false;
    /* A log that could not be written lacks its end for that reason. */
    return !host->log.lossy || !step->ended_count;
}

static enum outcome find_outcome(const struct step *step)
{
    bool any_exit = false;

    if (has_failed_task(step) || is_said_to_have_failed(step))
        return OUTCOME_FAILED;
    FOR_EACH (const struct host, host, step->hosts)
        if (may_still_run(step, host))
            return OUTCOME_RUNNING;
    FOR_EACH (const struct host, host, step->hosts) {
        if (step->partly_read && (int64_t)host->log.exit_count < host->task_count)
            return OUTCOME_UNRECORDED;
        any_exit |= host->log.exit_count > 0;
    }
    return any_exit ? judge_by_workers(step) : OUTCOME_UNRECORDED;
}

bool step_has_succeeded(const struct step *step)
{
    FOR_EACH (const struct host, host, step->hosts)
        if (host->log.has_records && !host_is_over(host))
            return false;
    FOR_EACH (const struct process, process, step->processes)
        if (ended_badly(process->ending))
            return false;
    return !has_failed_task(step);
}

void endings_settle(struct step *step)
{
    FOR_EACH (const struct event, event, step->events) {
        if (event->type == EVENT_WORKER_EXIT)
            take_worker_report(step, event);
        else if (event->type == EVENT_TASK_EXIT)
            take_task_report(step, event);
    }
    FOR_EACH (struct process, process, step->processes)
        settle_worker(step, process);
    FOR_EACH (struct task, task, step->tasks)
        if (task->ending)
            settle_task(step, task);
    list_sort_by(&step->deaths, by_time);
    list_sort_by(&step->restarted_deaths, by_time);
    step->outcome = find_outcome(step);
}
