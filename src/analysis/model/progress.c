/*
 * Where each rank stands in each communicator: behind the others, or waiting for one that is. The
 * witnesses are the COLL lines or `calls` records, the counters of PyTorch's watchdog, and the
 * reports of NCCL's RAS and of programs that name such ranks. Also how long the step stood still.
 */
#include "event.h"
#include "thresholds.h"

#include <signal.h>

static void add_progress(struct step *step, struct process *process, struct progress progress)
{
    LIST_ADD_COPY(step->arena, &process->progress, progress);
}

/* Those whose calls were all logged. */
static struct list find_counted(const struct step *step, const struct communicator *communicator)
{
    struct list counted = {0};

    FOR_EACH (const struct member, member, communicator->members)
        if (has_all_lines(step, member->process->host) && has_all_calls(member) &&
            !member->may_have_more)
            list_add(step->arena, &counted, member);
    return counted;
}

static void take_call_counts(struct step *step, const struct communicator *communicator)
{
    struct list counted = find_counted(step, communicator);
    const struct member *last = list_first(&counted);
    const struct member *leader = last;
    bool has_unseen = (int64_t)counted.count < communicator->size;
    bool has_three_counts = false;

    FOR_EACH (const struct member, member, counted) {
        if (member->call_count < last->call_count)
            last = member;
        if (member->call_count > leader->call_count)
            leader = member;
    }
    /* A rank that went on to close the communicator in good order waits for nobody. */
    if (!leader || has_left(leader))
        return;
    FOR_EACH (const struct member, member, counted)
        has_three_counts |=
            member->call_count > last->call_count && member->call_count < leader->call_count;
    /* With no records, only a picture this clean is more than where the text was cut. */
    bool is_clean = !has_unseen && !has_three_counts && counted.count >= 3;
    if (!step->has_records && !(is_clean && communicator->has_init))
        return;

    FOR_EACH (const struct member, member, counted) {
        bool may_wait_for_unseen = has_unseen && member->process->caller == member;

        if (member->call_count > last->call_count || may_wait_for_unseen)
            add_progress(step, member->process, (struct progress){false, member, leader, NULL});
        else if (member->call_count < leader->call_count && !has_unseen)
            add_progress(step, member->process, (struct progress){true, member, leader, NULL});
    }
}

/* The last call of the default group in which any rank is known to have waited, or 0. */
static int64_t find_awaited_call(const struct list *counters)
{
    int64_t awaited = 0;

    FOR_EACH (const struct event, event, *counters) {
        /* A rank that is missing from one group may be waiting in another. */
        if (event->text.size && !span_equals(event->text, SPAN("0")))
            return 0;
        if (!event->process->last_words.timed_out || event->completed >= event->sequence)
            continue;
        awaited = MAX(awaited, event->completed + 1);
    }
    return awaited;
}

static void take_reports(struct step *step)
{
    struct list behind = events_of(step, EVENT_BEHIND);
    struct list counters = events_of(step, EVENT_PROGRESS);
    int64_t awaited = behind.count ? 0 : find_awaited_call(&counters);

    FOR_EACH (const struct event, event, behind)
        add_progress(step, event->process, (struct progress){true, .report = event});
    FOR_EACH (const struct event, event, counters)
        if (awaited && event->sequence == event->completed && event->sequence < awaited)
            add_progress(step, event->process, (struct progress){true, .report = event});
}

static bool called_as_it_was_cancelled(const struct process *process)
{
    const struct ending *ending = process->task ? process->task->ending : NULL;

    if (!process->caller || !is_cancelled(ending) || !has_time(ending))
        return false;
    return ending->time.ms - process->progress_ms <= WAKING_MS;
}

/*
 * Slurm sends SIGCONT before it cancels, so a stopped rank makes the call that the others have long
 * waited for, and then looks level with them. That call does not count.
 */
static void discount_woken_calls(struct step *step)
{
    struct moment waiting_since = NO_MOMENT;
    struct list woken = {0};

    FOR_EACH (struct process, process, step->processes) {
        struct moment progress = {process->progress_ms, process->host};

        if (process->progress_ms == NO_TIME)
            continue;
        if (called_as_it_was_cancelled(process))
            list_add(step->arena, &woken, process);
        else if (!waiting_since.host || moment_order(progress) > moment_order(waiting_since))
            waiting_since = progress;
    }
    if (!waiting_since.host || 2 * woken.count > step->processes.count)
        return;
    FOR_EACH (struct process, process, woken)
        if (is_later_by(waiting_since, (struct moment){process->progress_ms, process->host},
                        SHORTEST_TIMEOUT_MS)) {
            process->caller->call_count--;
            process->progress_ms = process->caller->complete_ms;
        }
}

void progress_settle(struct step *step)
{
    discount_woken_calls(step);
    FOR_EACH (const struct process, process, step->processes) {
        process->host->progress_ms = MAX(process->host->progress_ms, process->progress_ms);
        FOR_EACH (const struct member, member, process->members)
            member->communicator->most_calls =
                MAX(member->communicator->most_calls, member->call_count);
    }
    FOR_EACH (const struct communicator, communicator, step->communicators)
        if (are_calls_comparable(step, communicator))
            take_call_counts(step, communicator);
    take_reports(step);
}

bool has_fewer_calls(const struct process *process)
{
    FOR_EACH (const struct member, member, process->members)
        if (member->call_count < member->communicator->most_calls && !member->may_have_more)
            return true;
    return false;
}

bool may_have_given_up(const struct ending *ending)
{
    return ending->manner == MANNER_EXIT &&
           ending->time.ms - ending->time.host->progress_ms >= SHORTEST_TIMEOUT_MS;
}

bool has_given_up(const struct step *step, const struct ending *ending)
{
    const struct event *timeout = first_event(step, EVENT_TIMEOUT);
    bool aborted = step->hides_aborts;
    bool in_call = false;

    if (ending->manner != MANNER_EXIT)
        return false;
    if (timeout && !is_attributed(timeout))
        return true;
    FOR_EACH (const struct process, process, ending->processes)
        if (timed_out_or_lost_peer(process))
            return true;
    if (!may_have_given_up(ending))
        return false;
    FOR_EACH (const struct process, process, ending->processes) {
        if (has_fewer_calls(process))
            return false;
        in_call |= process->caller != NULL;
        aborted |= process->aborted;
    }
    /* PyTorch's watchdog aborts the communicators, and then the process. */
    return in_call || (aborted && died_of(ending, SIGABRT));
}

/* Each host's own clock times its wait, so skew does not matter. The shortest wait counts. */
static void shorten_stall(struct step *step, struct moment trouble)
{
    int64_t wait_ms = MAX(trouble.ms - trouble.host->progress_ms, 0);

    if (trouble.ms == NO_TIME || trouble.host->progress_ms == NO_TIME)
        return;
    if (step->stall_ms < 0 || wait_ms < step->stall_ms)
        step->stall_ms = wait_ms;
}

void stall_settle(struct step *step)
{
    step->stall_ms = -1;
    if (step->outcome == OUTCOME_UNRECORDED || !step->has_records)
        return;
    FOR_EACH (const struct ending, death, step->deaths)
        shorten_stall(step, death->time);
    FOR_EACH (const struct complaint, complaint, step->main_complaints)
        shorten_stall(step, complaint->time);
    if (step->deaths.count || step->main_complaints.count)
        return;
    FOR_EACH (const struct host, host, step->hosts)
        shorten_stall(step, (struct moment){step->now_ms + host->clock_offset_ms, host});
}

bool is_stalled(const struct step *step)
{
    const struct ending *first = list_first(&step->deaths);

    if (step->outcome == OUTCOME_RUNNING)
        return step->stall_ms >= STALL_WHILE_RUNNING_MS;
    if (first && may_have_given_up(first) && has_given_up(step, first))
        return step->stall_ms >= SHORTEST_TIMEOUT_MS;
    return step->stall_ms >= STALL_BEFORE_END_MS;
}
