/*
 * Gives each process the lines in which it says why it failed. Programs also log exceptions that
 * they have handled, so one counts only if the process that printed it then chose to fail. One that
 * names no process counts as handled if a signal ended the first process to die, or if the program
 * went on printing after it.
 */
#include "event.h"

#include <signal.h>

/* Whether an exception that names no process can be why one ended. */
static bool has_room_for_exception(const struct step *step)
{
    const struct event *lost = first_event(step, EVENT_LOST_PEER);

    FOR_EACH (const struct ending, death, step->deaths)
        if (death->manner == MANNER_EXIT && !is_in_teardown(step, death->report))
            return true;
    if (first_event(step, EVENT_TIMEOUT) || step->restarted_deaths.count)
        return true;
    if (lost && !is_in_teardown(step, lost))
        return true;

    /* No death is in sight, and the records or Slurm's lines would show one. */
    if (step->is_rest_of_job)
        return step->outcome == OUTCOME_FAILED;
    if (step->has_records)
        return false;
    return step->slurm_reason == REASON_NONE || step->slurm_reason == REASON_NODE_FAILURE;
}

/* A shell exits with these if it cannot find or run a command, and Python if it has no script. */
static bool has_failed_to_start(const struct step *step)
{
    FOR_EACH (const struct ending, death, step->deaths)
        if (IS_ONE_OF(death->code, 2, 126, 127))
            return true;
    return false;
}

/* Scripts go on after a command that they cannot start, or that they killed. */
static bool was_passed_over(const struct step *step, const struct event *event)
{
    if (event->is_fatal)
        return false;
    /* Programs run out of GPU memory on purpose, as they look for a batch size. */
    if (event->type == EVENT_GPU_ERROR && step->outcome != OUTCOME_FAILED)
        return event->is_warning || !(event->text.size || event->is_near_end);
    if (event->type != EVENT_FAULT || event->is_last_word)
        return false;
    if (event->signature->kind == KIND_LAUNCH_FAILED)
        return !has_failed_to_start(step);
    return event->signature->role == ROLE_WITNESS;
}

/* A death that is only reported has no time, and so comes after its launcher's and its victims'. */
static const struct ending *find_first_to_die(const struct step *step)
{
    const struct event *report = first_event(step, EVENT_WORKER_EXIT);
    const struct ending *first = list_first(&step->deaths);

    if (!first || first->is_of_worker)
        return first;
    if (report && report->process->ending)
        return report->process->ending;
    report = first_event(step, EVENT_TASK_EXIT);
    FOR_EACH (const struct ending, death, step->deaths)
        if (report && death->report == report && !has_time(death))
            return death;
    return first;
}

/* The ending by which to judge what the process printed. */
static const struct ending *find_own_ending(const struct step *step, const struct process *process)
{
    if (!process->task || ended_in(process->ending, MANNER_EXIT))
        return process->ending;
    /* In a task that is one rank, a later program may have printed it. */
    if (!process->ending || step->tasks_are_ranks)
        return process->task->ending;
    return process->ending;
}

static bool may_be_handled(const struct event *event)
{
    if (event->type == EVENT_GPU_ERROR)
        return !event->is_fatal;
    return event->type == EVENT_EXCEPTION || event->type == EVENT_FAULT;
}

/* Python exits with 1 if nothing catches an exception. */
static bool has_own_exit_code(const struct ending *ending)
{
    return ended_in(ending, MANNER_EXIT) && ending->code > 1 && !died_of(ending, SIGABRT);
}

/* What a step's other events say of those that may have been handled. */
struct surroundings {
    bool has_room;
    bool labels_uncaught;            /* PyTorch puts the rank before each uncaught exception. */
    const struct ending *first;      /* To die, or NULL. */
    const struct event *last_reason; /* Or NULL. */
};

static struct surroundings find_surroundings(const struct step *step)
{
    struct surroundings around = {has_room_for_exception(step), .first = find_first_to_die(step)};

    FOR_EACH (const struct event, event, step->events) {
        around.labels_uncaught |= event->is_fatal && event->text.size && event->subject.rank >= 0;
        if (is_reason(event) && is_live(event))
            around.last_reason = event;
    }
    return around;
}

/* A script fails of its last error, and the earlier ones may be a good step's. */
static bool did_script_go_on(const struct step *step, const struct event *event,
                             const struct event *last)
{
    if (!step->is_rest_of_job && !is_bare_script(step))
        return false;
    if (first_event(step, EVENT_TASK_EXIT))
        return false;
    if (event->is_warning)
        return true;
    if (!last || last->evidence.file != event->evidence.file)
        return false;
    return last->plain_lines > event->plain_lines + 1;
}

/* Ordinary lines follow it. They may be what its process flushed as it died, or more work. */
static bool went_on_after(const struct step *step, const struct event *event,
                          const struct surroundings *around)
{
    const struct ending *own = find_own_ending(step, event->process);

    if (did_script_go_on(step, event, around->last_reason))
        return true;
    if (event->is_near_end)
        return false;
    if (event->is_warning || (around->labels_uncaught && event->subject.rank < 0))
        return true;
    return event->type == EVENT_EXCEPTION && has_own_exit_code(own ? own : around->first);
}

static bool was_handled(const struct step *step, const struct event *event,
                        const struct surroundings *around)
{
    const struct ending *own = find_own_ending(step, event->process);

    if (ended_in(own, MANNER_SUCCESS) && ended_in(event->process->ending, MANNER_SUCCESS))
        return true;
    if (was_passed_over(step, event))
        return true;
    if (event->is_fatal)
        return false;
    if (!event->is_last_word && went_on_after(step, event, around))
        return true;
    if (ended_in(own, MANNER_EXIT))
        return false;
    if (event->is_last_word && !event->is_warning)
        return !around->has_room && !step->is_rest_of_job;
    return !around->has_room || is_crash_or_kill(around->first);
}

static bool has_own_words(const struct list *events, const struct process *process)
{
    FOR_EACH (const struct event, event, *events)
        if (event->process == process && is_own_word(event))
            return true;
    return false;
}

/* The report of one process that chose to fail, and not one of a list of tasks. */
static bool is_lone_exit(const struct list *events, size_t at)
{
    const struct event *event = events->items[at];
    const struct event *next = events->items[at + 1];

    if (event->type != EVENT_WORKER_EXIT && event->type != EVENT_TASK_EXIT)
        return false;
    if (event->signal && event->signal != SIGABRT)
        return false;
    if (event->is_amid_traceback)
        return false;
    return !next || next->position != event->position;
}

static bool is_unranked_word(const struct event *event)
{
    return is_own_word(event) && event->subject.rank < 0;
}

/*
 * Before a process group is set up, a traceback has no rank. If only one process wrote it, and the
 * next thing is that a worker fails, then it is that worker's.
 */
static void adopt_first_words(const struct list *events)
{
    struct event *words = NULL;

    for (size_t at = 0; at < events->count; at++) {
        struct event *event = events->items[at];

        if (!is_live(event))
            continue;
        if (!words && is_reason(event)) {
            if (event->subject.rank >= 0 || event->count > 1)
                return;
            /* Any process may have printed it, and gone on. */
            if (event->subject.task < 0 && !event->is_fatal && !event->is_near_end)
                return;
            words = event;
        } else if (words && is_lone_exit(events, at)) {
            bool may_be_its = words->subject.task < 0 || words->subject.task == event->subject.task;

            if (may_be_its && !has_own_words(events, event->process))
                words->process = event->process;
            return;
        } else if (event->type == EVENT_TASK_EXIT || is_unranked_word(event)) {
            return;
        }
    }
}

static void add_complaint(struct step *step, const struct event *event)
{
    struct complaint complaint = {
        .signature = event->signature,
        .process = event->process,
        .tid = -1,
        .time = {NO_TIME, event->process->host},
        .weak = true,
        .evidence = event->evidence,
    };

    /* A last error that names a peer is often an echo, so it is held against no host. */
    if (concerns_peer(&complaint) && event->signature->role != ROLE_PAIR) {
        event->process->last_words.lost_peer = true;
        complaint.process = step_process(step, step_nameless_host(step), -1, -1);
        complaint.time.host = complaint.process->host;
    }
    if (event->signature->role != ROLE_ECHO)
        complaint_add(step, complaint, event->adapter, event->text, span_of(event->evidence.text));
    else if (!step->echo.text)
        step->echo = event->evidence;
}

/* A GPU's kernels fail when a signal pulls their peers away, and some crash as they give up. */
static bool is_gpu_echo(const struct step *step, const struct event *event)
{
    if (is_in_teardown(step, event))
        return true;
    if (!is_after(step, event, EVENT_TIMEOUT) || event->signature->class == CLASS_HARDWARE)
        return false;

    const struct signature *sequel = first_event(step, EVENT_TIMEOUT)->signature;
    return sequel && sequel->kind == event->signature->kind;
}

static void note_in_process(struct step *step, const struct event *event)
{
    struct last_words *words = &event->process->last_words;

    if (is_own_word(event) && !words->event)
        words->event = event;
    words->timed_out |=
        IS_ONE_OF(event->type, EVENT_TIMEOUT, EVENT_STORE_TIMEOUT, EVENT_STORE_ABSENT);
    words->lost_peer |= event->type == EVENT_LOST_PEER;
    event->process->was_forced |= event->type == EVENT_FORCED_KILL;

    if (event->type == EVENT_NCCL_QUOTE)
        add_complaint(step, event);
    if (event->type == EVENT_GPU_ERROR && !is_gpu_echo(step, event))
        add_complaint(step, event);
}

/* Its ranks did, even if the script then failed. */
static bool has_ended_well(const struct step *step)
{
    if (step->outcome == OUTCOME_FAILED && !step->is_rest_of_job)
        return false;
    if (step->deaths.count || step->restarted_deaths.count)
        return false;
    FOR_EACH (const struct event, event, step->events) {
        bool is_raised_loss = event->type == EVENT_LOST_PEER && event->text.size;

        /* A script exits with 0 after `train; echo done`, whatever train raised. */
        if (event->is_fatal || is_raised_loss)
            return false;
    }
    return step->is_rest_of_job || is_known_to_have_succeeded(step);
}

/* The ranks and launchers of a good job lose their connections too, as it ends. */
static void pass_over_lost_connections(struct step *step)
{
    FOR_EACH (struct event, event, step->events)
        if (event->type == EVENT_LOST_PEER)
            event->was_outlived = true;
    step->first_events[EVENT_LOST_PEER] = NULL;
}

void last_words_settle(struct step *step)
{
    if (has_ended_well(step))
        pass_over_lost_connections(step);

    const struct surroundings around = find_surroundings(step);
    FOR_EACH (struct event, event, step->events)
        if (may_be_handled(event))
            event->was_outlived |= was_handled(step, event, &around);
    adopt_first_words(&step->events);
    FOR_EACH (const struct event, event, step->events)
        if (is_live(event))
            note_in_process(step, event);
}
