/* What happened on one host. The words name no host, so that hosts can be compared by them. */
#include "job_page.h"

#include "analysis/model/event.h"

#include "analysis/model/step.h"
#include "analysis/rules/phrases.h"

#include <inttypes.h>

struct marking {
    const struct step *step;
    const struct host *host;
    struct lane lane;
};

/* Takes NO_TIME. */
static void extend_interval(struct interval *interval, int64_t ms)
{
    if (ms < 0)
        return;
    if (interval->first_ms == NO_TIME || ms < interval->first_ms)
        interval->first_ms = ms;
    interval->last_ms = MAX(interval->last_ms, ms);
}

static void merge_interval(struct interval *interval, struct interval other)
{
    extend_interval(interval, other.first_ms);
    extend_interval(interval, other.last_ms);
}

static struct interval by_common_clock(const struct host *host, struct interval own)
{
    struct interval interval = {NO_TIME, NO_TIME};

    extend_interval(&interval, moment_ms((struct moment){own.first_ms, host}));
    extend_interval(&interval, moment_ms((struct moment){own.last_ms, host}));
    return interval;
}

/* Adds a copy, or adds it to the mark that has its type and text. */
static void merge_mark(const struct step *step, struct lane *lane, struct mark mark)
{
    struct key key = {NULL, mark.type, span_of(mark.text)};
    struct mark *known = table_item(step->arena, &lane->marks_by_words, key, sizeof *known);

    if (!known->text) {
        *known = mark;
        list_add(step->arena, &lane->marks, known);
        return;
    }
    merge_interval(&known->interval, mark.interval);
    known->count += mark.count;
    if (known->rank != mark.rank)
        known->rank = -1;
}

void merge_lane(const struct step *step, struct lane *lane, const struct lane *other)
{
    FOR_EACH (const char, name, other->names)
        if (name[0])
            list_add(step->arena, &lane->names, name);
    merge_interval(&lane->logged, other->logged);
    FOR_EACH (const struct mark, mark, other->marks)
        merge_mark(step, lane, *mark);
}

/* The times are by the host's own clock. */
static void add_lasting(struct marking *marking, enum mark_type type, const char *text,
                        struct interval own, int64_t rank)
{
    struct mark mark = {type, text, by_common_clock(marking->host, own), 1, rank};

    merge_mark(marking->step, &marking->lane, mark);
}

static void add(struct marking *marking, enum mark_type type, const char *text, int64_t ms,
                int64_t rank)
{
    add_lasting(marking, type, text, (struct interval){ms, ms}, rank);
}

/* Slurm kills what is left after a failure, and that should not look like a fault. */
static bool is_later_kill(const struct step *step, const struct ending *ending)
{
    const struct ending *first = list_first(&step->deaths);

    if (ending->manner != MANNER_KILL || !first)
        return false;
    return first->manner != MANNER_KILL || surely_before(first->time, ending->time);
}

static void mark_ending(struct marking *marking, const struct ending *ending, int64_t rank)
{
    const struct step *step = marking->step;
    enum mark_type type = MARK_DEATH;

    if (ending->manner == MANNER_SUCCESS)
        type = MARK_FINISHED;
    else if (ending->manner == MANNER_TERM || is_later_kill(step, ending))
        type = MARK_TERMINATED;
    add(marking, type,
        SAY(step, "%s %s", ending->is_of_worker ? "worker" : "task", say_ending(step, ending)),
        ending->time.ms, rank);
}

static void mark_log(struct marking *marking)
{
    const struct host *host = marking->host;

    if (host->log.start_ms != NO_TIME)
        add(marking, MARK_START, "step started", host->log.start_ms, -1);
    if (host->barrier_ms != NO_TIME)
        add(marking, MARK_READY, "NCCL's init complete", host->barrier_ms, -1);
    if (marking->step->has_calls && host->progress_ms > host->barrier_ms)
        add(marking, MARK_LAST_CALL, "last call to NCCL", host->progress_ms, -1);
    if (host->listed && !host->logged)
        add(marking, MARK_SILENCE, "no log", NO_TIME, -1);
    else if (host->log.has_records && !host_is_over(host))
        add(marking, MARK_SILENCE, "last line; the log has no end", host->log.last_ms, -1);
    FOR_EACH (const struct port_change, change, host->port_changes) {
        const char *what = "counted errors";

        if (change->is_down || change->went_down)
            what = "went down";
        else if (change->is_slower)
            what = "slowed down";
        else if (!change->has_link_errors && change->symbol_errors <= 0)
            continue;
        add(marking, MARK_KERNEL, SAY(marking->step, "port %s %s", change->name, what),
            change->time.ms, -1);
    }
}

static void mark_complaint(struct marking *marking, const struct complaint *complaint)
{
    const struct step *step = marking->step;
    enum role role = complaint->signature->role;
    const char *text = "a warning that nccld does not know";

    if (IS_ONE_OF(role, ROLE_HARMLESS, ROLE_ECHO, ROLE_NO_RDMA))
        return;
    if (complaint->weak && complaint != complaint->process->last_words.complaint)
        return;
    if (role != ROLE_UNKNOWN && complaint->signature->meaning)
        text = say_meaning(step, complaint);
    if (concerns_peer(complaint))
        text = SAY(step, "%s a peer", text);
    add(marking, MARK_WARNING, text, complaint->time.ms, complaint->process->rank);
}

static void mark_spell(struct marking *marking, const struct process *process,
                       const struct spell *spell, enum mark_type type, const char *text)
{
    const struct step *step = marking->step;
    struct interval own = {spell->since.ms, spell->until_ms};

    if (own.last_ms == NO_TIME)
        own.last_ms = marking->host->log.last_ms;
    if (spell == process->activity.final && step->outcome == OUTCOME_RUNNING)
        own.last_ms = step->now_ms + marking->host->clock_offset_ms;
    add_lasting(marking, type, text, own, process->rank);
}

static void mark_process(struct marking *marking, const struct process *process)
{
    const struct ending *ending = process->ending;
    const struct spell *freeze = process->activity.freeze;

    FOR_EACH (const struct complaint, complaint, process->complaints)
        mark_complaint(marking, complaint);
    /* The spells that ended share one mark. */
    FOR_EACH (const struct spell, spell, process->activity.spells) {
        bool is_final = spell == process->activity.final || spell->until_ms == NO_TIME;

        if (spell->state == SPELL_IDLE)
            mark_spell(marking, process, spell, MARK_IDLE,
                       is_final ? "idle" : "idle, and then busy again");
    }
    if (freeze)
        mark_spell(marking, process, freeze, MARK_FREEZE,
                   freeze->state == SPELL_STOPPED ? "process stopped"
                                                  : "process in uninterruptible sleep");
    if (ended_badly(ending) && ending->is_of_worker)
        mark_ending(marking, ending, process->rank);
}

static const char *say_kernel_event(const struct step *step, const struct kernel_event *event)
{
    const char *name = kernel_event_names[event->type];

    if (event->number < 0)
        return SAY(step, "kernel: %s", name);
    return SAY(step, "kernel: %s %" PRId64, name, event->number);
}

/* Only a record gives an event a time that can be compared with the others. */
static void mark_event(struct marking *marking, const struct event *event)
{
    static const char *const warnings[EVENT_TYPE_COUNT] = {
        [EVENT_NCCL_ERROR] = "a call to NCCL failed",
        [EVENT_MISMATCH] = "saw that ranks made different calls",
        [EVENT_TIMEOUT] = "timed out in a collective",
        [EVENT_LOST_PEER] = "lost a connection",
        [EVENT_STORE_ABSENT] = "found no rendezvous host",
        [EVENT_STORE_TIMEOUT] = "timed out at the rendezvous",
        [EVENT_STORE_UNUSABLE] = "could not start the store",
        [EVENT_BEHIND] = "said to be behind",
        [EVENT_UNRESPONSIVE] = "said not to answer",
        [EVENT_OUT_OF_MEMORY] = "out of memory",
        [EVENT_UNKILLABLE] = "could not be killed",
    };
    const struct step *step = marking->step;
    const struct process *process = event->process;
    int64_t ms = event->time_ms > 0 ? event->time_ms : NO_TIME;

    if (event->type == EVENT_KERNEL)
        add(marking, MARK_KERNEL, say_kernel_event(step, &event->kernel), ms, -1);
    else if (!is_live(event))
        return;
    else if (warnings[event->type])
        add(marking, MARK_WARNING, warnings[event->type], ms, process->rank);
    else if (event->type == EVENT_EXCEPTION)
        add(marking, MARK_WARNING, SAY(step, "raised %.*s", SPAN_ARGS(event->text)), ms,
            process->rank);
}

struct lane find_lane(const struct step *step, const struct host *host,
                      const struct host_items *items)
{
    struct marking marking = {.step = step, .host = host};

    list_add(step->arena, &marking.lane.names, host->name);
    marking.lane.logged =
        by_common_clock(host, (struct interval){host->log.start_ms, host->log.last_ms});
    mark_log(&marking);
    FOR_EACH (const struct process, process, host->processes)
        mark_process(&marking, process);
    FOR_EACH (const struct event, event, items->events)
        mark_event(&marking, event);
    FOR_EACH (const struct task, task, items->tasks)
        if (task->ending)
            mark_ending(&marking, task->ending, task_rank(step, task));
    return marking.lane;
}
