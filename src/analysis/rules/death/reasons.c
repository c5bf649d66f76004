/*
 * What explains a death, so that it is no cause itself. Either the process had a reason of its own:
 * it said why it failed, or gave up waiting. Or the death is a consequence: a complaint, an abort
 * or another death came before it, or it answers Slurm's signal.
 */
#include "reasons.h"

#include <signal.h>

bool has_aborted(const struct ending *death)
{
    FOR_EACH (const struct process, process, death->processes)
        if (process->aborted)
            return true;
    return false;
}

/* With no time to go by, the place of the report in the output tells what it followed. */
static bool was_reported_late(const struct step *step, const struct ending *death)
{
    if (has_time(death))
        return false;
    if (death->manner == MANNER_TERM || is_in_teardown(step, death->report))
        return true;
    if (death->manner != MANNER_KILL)
        return false;
    /* Launchers kill the workers that outlive the first failure. */
    return is_after(step, death->report, EVENT_TIMEOUT) ||
           is_after(step, death->report, EVENT_FORCED_KILL);
}

bool had_reason(const struct step *step, const struct ending *death)
{
    FOR_EACH (const struct process, process, death->processes) {
        const struct complaint *complaint = process->last_words.complaint;

        if (complaint && !is_local_echo(complaint))
            return true;
        if (process->last_words.event || process->was_forced)
            return true;
    }
    if (death->signal == SIGABRT && has_aborted(death))
        return true;
    return has_given_up(step, death) || was_reported_late(step, death);
}

bool speaks_for_itself(const struct ending *death)
{
    const struct ending *launcher = death->task ? death->task->ending : NULL;

    if (death->manner != MANNER_KILL)
        return death->manner == MANNER_CRASH;
    if (!has_time(death))
        return true;
    if (!death->is_of_worker)
        return false;
    return !is_cancelled(launcher) ||
           is_later_by(death->time, launcher->time, OTHER_HOST_MARGIN_MS);
}

static bool follows_complaint(const struct step *step, const struct ending *death)
{
    FOR_EACH (const struct complaint, complaint, step->main_complaints) {
        if (!surely_before(complaint->time, death->time))
            continue;
        if (!concerns_peer(complaint))
            return true;
        if (is_later_by(complaint->time, death->time, LONGEST_WATCHDOG_MS))
            continue;
        return !death->time.host->accused ||
               is_later_by(complaint->time, death->time, SLOW_DEATH_MS);
    }
    return false;
}

/* After a hang all watchdogs fire, and a launcher or Slurm then ends the rest. */
static bool follows_abort(const struct step *step, const struct ending *death)
{
    FOR_EACH (const struct process, process, step->processes) {
        if (!process->aborted || process->host == death->time.host)
            continue;
        if (!process->task || ended_in(process->task->ending, MANNER_SUCCESS))
            continue;
        if (has_time(death) && moment_order((struct moment){process->abort_ms, process->host}) <
                                   moment_order(death->time))
            return true;
    }
    return false;
}

/* A process closes its sockets before it is gone, so its victims may be seen to end first. */
static bool follows_death(const struct step *step, const struct ending *death)
{
    FOR_EACH (const struct ending, other, step->deaths) {
        int64_t margin_ms = 0;

        if (speaks_for_itself(death) && other->time.host != death->time.host)
            margin_ms = SAME_CLOCK_MS;
        if (!is_later_by(other->time, death->time, margin_ms))
            continue;
        if (is_cancelled(death) || !had_reason(step, other))
            return true;
    }
    return false;
}

/* SIGTERM is how Slurm cancels, so it is a cause only in a task that the others outlived. */
static bool was_outlived(const struct step *step, const struct ending *death)
{
    FOR_EACH (const struct task, task, step->tasks) {
        const struct ending *other = task->ending;

        if (!other || !has_time(other))
            continue;
        if (other == death)
            continue;
        if (other->manner == MANNER_EXIT && had_reason(step, other))
            return true;
        if (least_gap_ms(death->time, other->time) < CLEAR_LEAD_MS)
            return false;
    }
    return step->tasks.count > 2;
}

bool is_consequence(const struct step *step, const struct ending *death)
{
    if (follows_complaint(step, death) || follows_abort(step, death))
        return true;
    if (follows_death(step, death))
        return true;
    if (death->manner == MANNER_TERM)
        return !was_outlived(step, death);
    if (death->manner == MANNER_KILL)
        return !speaks_for_itself(death) && step->tasks.count == 1;
    return false;
}

bool may_answer_slurm(const struct step *step, const struct ending *death)
{
    const struct ending *of_task = death->task ? death->task->ending : NULL;
    const struct event *report = death->report;

    if (step->slurm_reason == REASON_NONE || speaks_for_itself(death))
        return was_reported_late(step, death);
    if (!report && of_task)
        report = of_task->report;
    if (report)
        return is_in_teardown(step, report) || was_reported_late(step, death);
    FOR_EACH (const struct ending, other, step->deaths)
        if (is_later_by(death->time, other->time, OUTRIGHT_LEAD_MS))
            return false;
    return true;
}
