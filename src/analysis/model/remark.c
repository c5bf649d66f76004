/*
 * Orders the remarks as a person would read them. What looks fatal counts most. A line counts less
 * the longer its speaker went on after it, if it had been printed all along, and if something had
 * failed before it. Among equals the first wins, since errors bring on more errors.
 */
#include "remark.h"

#include "thresholds.h"

/* A remark's worth is in plain lines: an error is as good as a last line that comes 24 later. */
static const int64_t tone_worths[] = {
    [TONE_PLAIN] = 0,  [TONE_WARNING] = -4,   [TONE_TROUBLE] = 12, [TONE_DEATH] = 8,
    [TONE_ERROR] = 24, [TONE_EXCEPTION] = 28, [TONE_FATAL] = 28};
#define ROUTINE_COST 32
#define LATE_COST 16
#define ECHO_COST 8
#define TOPIC_WORTH 4
/* The lines of one message are no work, so fewer than this make no difference. */
#define MESSAGE_LINES 4

void remarks_collect(struct step *step)
{
    struct list others = {0};

    FOR_EACH (const struct event, event, step->events) {
        if (event->type != EVENT_REMARKS)
            list_add(step->arena, &others, event);
        step->has_output |= event->type == EVENT_REMARKS || is_own_word(event);
        FOR_EACH (const struct remark, remark, event->remarks)
            list_add(step->arena, &step->remarks, remark);
    }
    step->events = others;
}

static bool follows(const struct step *step, const struct remark *remark, enum event_type type)
{
    const struct event *first = first_event(step, type);

    if (!first || first->evidence.file != remark->evidence.file)
        return false;
    return first->evidence.line < remark->evidence.line;
}

static bool is_late(const struct step *step, const struct remark *remark)
{
    for (enum event_type type = 0; type < EVENT_TYPE_COUNT; type++)
        if (type <= EVENT_LAST_OWN_WORD || tells_of_failure(type))
            if (follows(step, remark, type))
                return true;
    return false;
}

void remarks_settle(struct step *step)
{
    struct table tasks = {0};

    if (!step->remarks.count)
        return;
    FOR_EACH (struct task, task, step->tasks)
        if (!task->is_script)
            table_set(step->arena, &tasks, NUMBER_KEY(task->number), task);
    FOR_EACH (struct remark, remark, step->remarks) {
        const struct subject *speaker = &remark->speaker;

        remark->is_late = is_late(step, remark);
        remark->is_in_teardown =
            follows(step, remark, EVENT_SIGNALLED) || follows(step, remark, EVENT_SLURM_END);
        if (speaker->rank >= 0)
            remark->process = step_find_rank(step, speaker->rank);
        if (remark->process)
            remark->task = remark->process->task;
        if (speaker->task >= 0)
            remark->task = table_find(&tasks, NUMBER_KEY(speaker->task));
    }
}

bool is_remark_of(const struct remark *remark, const struct ending *death)
{
    if (remark->process && death->processes.count)
        return list_holds(&death->processes, remark->process);
    return remark->task && remark->task == death->task;
}

static bool is_anothers(const struct remark *remark, const struct ending *death)
{
    bool has_speaker = remark->process || remark->task;

    return has_speaker && !is_remark_of(remark, death);
}

static struct sort_key by_worth(const void *item)
{
    const struct remark *remark = item;
    int64_t worth = tone_worths[remark->tone];

    worth -= (int64_t)(remark->lines_after - remark->lines_after % MESSAGE_LINES);
    worth -= ROUTINE_COST * remark->is_routine;
    worth -= LATE_COST * remark->is_late;
    worth -= ECHO_COST * remark->may_be_echo;
    worth += TOPIC_WORTH * (remark->topic != KIND_UNRECOGNIZED);
    return SORT_KEY(-worth, (int64_t)remark->evidence.line);
}

static bool may_explain(const struct remark *remark)
{
    /* A script that went on did without that command. */
    if (remark->is_known && remark->topic == KIND_LAUNCH_FAILED)
        return !remark->lines_after;
    if (remark->tone <= TONE_WARNING)
        return !remark->is_late;
    if (remark->tone == TONE_TROUBLE)
        return remark->lines_after <= LINES_AFTER_LAST_WORDS;
    return remark->lines_after <= LINES_BEFORE_EXIT;
}

struct list best_remarks(const struct step *step, const struct ending *death)
{
    struct list sorted = {0};
    struct list best = {0};
    struct table shapes = {0};
    bool has_own = false;

    FOR_EACH (const struct remark, remark, step->remarks)
        has_own |= death && is_remark_of(remark, death);
    FOR_EACH (const struct remark, remark, step->remarks) {
        if (has_own && is_anothers(remark, death))
            continue;
        if (may_explain(remark))
            list_add(step->arena, &sorted, remark);
    }
    list_sort_by(&sorted, by_worth);
    FOR_EACH (const struct remark, remark, sorted)
        if (table_add(step->arena, &shapes, NAME_KEY(span_of(remark->shape))))
            list_add(step->arena, &best, remark);
    return best;
}
