/*
 * When is a wait a hang? Ranks also wait while one of them saves a checkpoint or loads data, so a
 * wait must have lasted:
 *
 *   - 3 s, if a rank then gave up;
 *   - 10 s, if the step was then cancelled;
 *   - in a step that still runs, 60 s for a warning, and 9 minutes for the cause, which is just
 *     short of PyTorch's watchdog.
 *
 * A shorter wait is a note. No wait counts while the step is suspended, or goes on printing.
 *
 * A server's first rank sleeps until a request comes, while its workers spin in a broadcast or on
 * shared memory. It is also the rank that saves checkpoints. So a wait for the first rank takes a
 * second witness: ranks that gave up, a child that is blocked, or a call that is no broadcast.
 */
#include "hang.h"

/* Text with no times may simply stop there, or a rank may have stopped for its complaint. */
static void weigh_untimed_wait(const struct step *step, struct candidate *candidate)
{
    candidate->latent = step->main_complaints.count > 0 || step->outcome == OUTCOME_FAILED;
    if (!candidate->hosts.count)
        candidate->severity = SEVERITY_WARNING;
}

void weigh_wait(const struct step *step, struct candidate *candidate)
{
    bool is_running = step->outcome == OUTCOME_RUNNING;

    candidate->last_resort = true;
    doubt_unseen_suspects(step, candidate);
    if (!candidate->hosts.count) {
        candidate->strength = STRENGTH_SYMPTOM;
        candidate->inconclusive = true;
    }
    if (step->stall_ms < 0) {
        weigh_untimed_wait(step, candidate);
        return;
    }
    candidate->what = SAY(step, "%s; NCCL %s still for %s", candidate->what,
                          is_running ? "has stood" : "stood", say_duration(step, step->stall_ms));
    if (!is_stalled(step)) {
        candidate->severity = SEVERITY_NOTE;
        candidate->inconclusive = true;
    } else if (is_running && step->stall_ms < SHORTEST_WATCHDOG_MS) {
        candidate->severity = SEVERITY_WARNING;
        candidate->inconclusive = true;
        candidate->next =
            SAY(step, "a rank may only be saving a checkpoint or loading data; if not: %s",
                candidate->next);
    }
}

/* A job that printed well into a wait may print again, until it has been silent for as long. */
bool is_mere_pause(int64_t pause_ms, int64_t wait_ms)
{
    return pause_ms < SHORTEST_WATCHDOG_MS && pause_ms < wait_ms - pause_ms;
}

bool has_stopped_waiting(const struct process *process)
{
    return timed_out_or_lost_peer(process) || process->aborted;
}

bool is_behind(const struct process *process)
{
    FOR_EACH (const struct progress, progress, process->progress)
        if (progress->is_behind)
            return true;
    return false;
}

bool has_blocked_child(const struct process *process)
{
    if (!is_in_spell(process, SPELL_IDLE))
        return false;

    const char *place = process->activity.final->child_place;
    if (!place[0] || strcmp(place, "running") == 0)
        return false;
    return !strstr(place, "nanosleep");
}

bool has_a_rank_given_up(const struct step *step)
{
    if (first_event(step, EVENT_TIMEOUT))
        return true;
    if (step->slurm_reason != REASON_NONE)
        return false;
    return ended_in(list_first(&step->deaths), MANNER_EXIT);
}

bool may_await_requests(const struct step *step, const struct process *process)
{
    const struct member *first = list_first(&process->members);

    if (!first || first->rank != 0)
        return false;
    if (has_a_rank_given_up(step))
        return false;
    if (has_blocked_child(process))
        return false;
    FOR_EACH (const struct progress, progress, process->progress) {
        if (!progress->is_behind)
            continue;
        if (progress->report)
            return false;
        if (!span_equals(progress->leader->last_call, SPAN("Broadcast")))
            return false;
    }
    return true;
}

void withhold_name(struct candidate *candidate)
{
    candidate->strength = STRENGTH_SYMPTOM;
    candidate->severity = SEVERITY_NOTE;
    candidate->inconclusive = true;
    suspect_nobody(candidate);
}

void doubt_for_server(const struct step *step, struct candidate *candidate)
{
    candidate->what = SAY(step, "%s %s", say_suspects(step, candidate), candidate->what);
    candidate->next =
        SAY(step,
            "a server with no requests looks like this, as does a checkpoint; if it is neither: %s",
            candidate->next);
    candidate->last_resort = false;
    withhold_name(candidate);
}
