/*
 * Who left while the others still needed it? The step's first trouble must be a lost peer or a
 * timeout. The suspects are then the few ranks that gave no word of a failure, and either closed
 * all their communicators or exited with 0 before the first death. If NCCL names the lost host,
 * they must all be on it.
 */
#include "analysis/rules/rule.h"

static bool has_closed_all(const struct process *process)
{
    FOR_EACH (const struct member, member, process->members)
        if (!has_left(member))
            return false;
    return process->members.count > 0;
}

static bool has_left_quietly(const struct step *step, const struct process *process)
{
    if (process->last_words.complaint || process->last_words.event)
        return false;
    if (was_restarted(step, process))
        return false;
    if (has_closed_all(process))
        return true;
    if (process->rank < 0 || !ended_in(process->ending, MANNER_SUCCESS))
        return false;
    return moment_order(process->ending->time) < moment_order(step_first_death(step));
}

/* The line in which a rank misses another. NULL if some other fault came first. */
static const struct evidence *find_loss(const struct step *step)
{
    const struct complaint *first = list_first(&step->main_complaints);
    const struct event *event = first_event(step, EVENT_LOST_PEER);

    if (first) {
        bool is_loss = first->signature->kind == KIND_PEER_LOST && points_away(first);

        return is_loss ? &first->evidence : NULL;
    }
    if (!event)
        event = first_event(step, EVENT_TIMEOUT);
    return event && !is_in_teardown(step, event) ? &event->evidence : NULL;
}

void find_left_early(const struct step *step, struct list *found)
{
    const struct complaint *complaint = list_first(&step->main_complaints);
    const struct evidence *loss = find_loss(step);
    struct list leavers = {0};

    if (!loss)
        return;
    if (!step->has_records || step->thinned)
        return;
    /* After a restart, the loss may be the earlier workers'. */
    if (step->outcome == OUTCOME_SUCCEEDED || step->restarted_deaths.count)
        return;
    FOR_EACH (const struct process, process, step->processes) {
        if (!has_left_quietly(step, process))
            continue;
        if (complaint && process->host != complaint->peer)
            return;
        list_add(step->arena, &leavers, process);
    }
    if (!leavers.count || !stand_out(step, &leavers))
        return;

    const struct process *first = list_first(&leavers);
    struct candidate *candidate =
        candidate_add(step, found, KIND_PEER_LOST, STRENGTH_PEER_WORD, SEVERITY_ERROR, NULL);

    candidate->wording = WORDING_PREDICATE;
    candidate->class = CLASS_PROGRAM;
    candidate->next = "find out why it left early: it may have had less data, or handled an error";
    if (complaint)
        candidate->time = complaint->time;
    FOR_EACH (const struct process, process, leavers)
        suspect_process(step, candidate, process);
    if (ended_in(first->ending, MANNER_SUCCESS)) {
        candidate->what = "exited with code 0 while other ranks still needed it";
        cite(candidate, first->ending->evidence);
    } else {
        candidate->what = "closed its communicator while other ranks still used it";
        cite(candidate, ((const struct member *)list_first(&first->members))->last_line);
    }
    cite(candidate, *loss);
}
