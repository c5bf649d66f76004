/*
 * Gives each rank what COLL lines would have given it, from its `calls` records: its count, its
 * last call, and the first of its last calls in which it differs. Where a log has the lines too,
 * those stand.
 */
#include "step.h"

/* Whether the records are all that is known of its calls. */
static bool is_summarised(const struct member *member)
{
    return member->summary && member->summary->evidence.text && !member->call_count;
}

/* NULL unless the call at that position is among its last. `left` is how many like it follow. */
static const struct call *call_at(const struct call_summary *summary, uint64_t position,
                                  uint64_t *left)
{
    uint64_t end = summary->unknown_count;

    if (position < end)
        return NULL;
    for (size_t i = 0; i < summary->run_count; i++) {
        const struct call_run *run = summary->runs.items[i];

        end += run->count;
        if (position < end) {
            *left = end - position;
            return run->call;
        }
    }
    return NULL;
}

static void compare_last_calls(struct step *step, struct member *member,
                               const struct call_summary *model)
{
    const struct call_summary *own = member->summary;
    uint64_t position = MAX(own->unknown_count, model->unknown_count);

    for (uint64_t left = 0, other_left = 0;; position += MIN(left, other_left)) {
        const struct call *call = call_at(own, position, &left);
        const struct call *other = call_at(model, position, &other_left);

        if (!call || !other)
            return;
        if (call == other)
            continue;
        member->differing =
            ARENA_COPY(step->arena, (struct differing_call){position, *call, *other});
        member->differing->own.evidence = own->evidence;
        member->differing->other.evidence = model->evidence;
        return;
    }
}

static struct sort_key by_count(const void *member)
{
    return SORT_KEY((int64_t)((const struct member *)member)->summary->count);
}

/* The rank in the middle has the most calls in common with the others. */
static void find_differences(struct step *step, const struct communicator *communicator)
{
    struct list listed = {0};

    FOR_EACH (struct member, member, communicator->members) {
        if (member->call_count)
            return;
        if (is_summarised(member) && member->summary->run_count && has_all_calls(member))
            list_add(step->arena, &listed, member);
    }
    list_sort_by(&listed, by_count);
    FOR_EACH (struct member, member, listed)
        compare_last_calls(step, member,
                           ((struct member *)listed.items[listed.count / 2])->summary);
}

static void take_summary(struct step *step, struct member *member)
{
    const struct call_summary *summary = member->summary;
    struct process *process = member->process;
    int64_t last_ms = summary->last_ms;

    step->has_calls = true;
    member->call_count = summary->count;
    member->unknown_calls = summary->unknown_count;
    member->may_have_more = summary->goes_on;
    member->last_line = summary->evidence;
    if (summary->run_count)
        member->last_call =
            ((struct call_run *)summary->runs.items[summary->run_count - 1])->call->name;
    /* The relay would have said so if the calls had stopped. */
    bool is_calling = summary->goes_on && has_all_calls(member);
    if (is_calling && step->outcome == OUTCOME_RUNNING && process->host->coverage == COVERAGE_WHOLE)
        last_ms = step->now_ms + process->host->clock_offset_ms;
    if (last_ms < process->progress_ms)
        return;
    /* Of two communicators that were last used together, either may be the later. */
    if (last_ms > process->progress_ms)
        process->in_point_to_point = false;
    process->in_point_to_point |= summary->has_transfers;
    process->progress_ms = last_ms;
    if (summary->count)
        process->caller = member;
}

void call_summaries_settle(struct step *step)
{
    if (!step->counts_calls)
        return;
    FOR_EACH (const struct communicator, communicator, step->communicators) {
        find_differences(step, communicator);
        FOR_EACH (struct member, member, communicator->members)
            if (is_summarised(member))
                take_summary(step, member);
    }
}
