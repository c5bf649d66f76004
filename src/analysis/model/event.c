/* Which events count, and their order. subjects.c finds whom each is about. */
#include "event.h"

#include "thresholds.h"

const struct subject nobody = {{"", 0}, -1, -1, -1, -1};

static bool is_ending(enum event_type type)
{
    return IS_ONE_OF(type, EVENT_WORKER_EXIT, EVENT_TASK_EXIT, EVENT_TIMEOUT, EVENT_LOST_PEER);
}

bool tells_of_failure(enum event_type type)
{
    return is_ending(type) ||
           IS_ONE_OF(type, EVENT_SIGNALLED, EVENT_SLURM_END, EVENT_OUT_OF_MEMORY);
}

/* Programs log these and carry on, as when they retry a download or look for a batch size. */
static bool can_be_handled(const struct event *event)
{
    return !event->is_fatal && IS_ONE_OF(event->type, EVENT_EXCEPTION, EVENT_GPU_ERROR, EVENT_FAULT,
                                         EVENT_STORE_ABSENT);
}

static struct sort_key by_order(const void *event)
{
    return SORT_KEY((int64_t)((const struct event *)event)->order);
}

void events_end_file(const struct list *events, size_t first, uint64_t plain_lines)
{
    if (first == events->count)
        return;

    /* An event that came again has moved to its later place. */
    struct list own = {events->items + first, events->count - first, 0, NULL};
    uint64_t next_ending = plain_lines;
    uint64_t most_lines = LINES_AFTER_LAST_WORDS;

    list_sort_by(&own, by_order);
    for (size_t i = own.count; i-- > 0;) {
        struct event *event = own.items[i];

        if (is_ending(event->type)) {
            next_ending = event->plain_lines;
            most_lines = LINES_BEFORE_EXIT;
        } else if (can_be_handled(event)) {
            event->is_last_word = next_ending == event->plain_lines;
            event->is_near_end = next_ending - event->plain_lines <= LINES_AFTER_DEATH;
            event->was_outlived = next_ending - event->plain_lines > most_lines;
        }
    }
}

bool is_live(const struct event *event)
{
    return !event->was_outlived && !event->is_superseded;
}

const struct event *first_event(const struct step *step, enum event_type type)
{
    return step->first_events ? step->first_events[type] : NULL;
}

struct list events_of(const struct step *step, enum event_type type)
{
    struct list events = {0};

    if (first_event(step, type))
        FOR_EACH (const struct event, event, step->events)
            if (event->type == type && is_live(event))
                list_add(step->arena, &events, event);
    return events;
}

bool is_after(const struct step *step, const struct event *event, enum event_type type)
{
    const struct event *first = first_event(step, type);

    if (!first || !event)
        return false;
    return first->evidence.file == event->evidence.file && first->order < event->order;
}

bool is_in_teardown(const struct step *step, const struct event *event)
{
    return is_after(step, event, EVENT_SIGNALLED) || is_after(step, event, EVENT_SLURM_END);
}

bool is_own_word(const struct event *event)
{
    return event->type <= EVENT_LAST_OWN_WORD;
}

bool is_reason(const struct event *event)
{
    if (event->type == EVENT_FAULT)
        return event->signature->role == ROLE_ROOT;
    return event->type == EVENT_EXCEPTION || event->type == EVENT_GPU_ERROR;
}

bool is_attributed(const struct event *event)
{
    const struct process *process = event->process;

    return process->rank >= 0 || process->pid >= 0 || process->task;
}

void events_settle(struct step *step)
{
    step->first_events = arena_alloc(step->arena, EVENT_TYPE_COUNT * sizeof(void *));
    FOR_EACH (const struct event, event, step->events) {
        struct host *host = event->process->host;

        if (!is_live(event))
            continue;
        if (!step->first_events[event->type])
            step->first_events[event->type] = event;
        /* A line that says "cancelled" may stand beside one that says why. */
        if (event->type == EVENT_SLURM_END)
            step->slurm_reason = MAX(step->slurm_reason, event->reason);
        /* A log that has its end says itself what it lost. */
        if (event->type == EVENT_LOG_LOST && is_in_fleet(host))
            host->log.lossy |= !host->log.ended;
    }
}
