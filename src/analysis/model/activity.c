/*
 * What each rank was doing when the step's trouble began, or is doing now: the spell of sleep or of
 * work that it was in. That is unknown unless its host's log would show a change until then.
 * Also whether the step was suspended then, and for how long it had printed nothing.
 */
#include "event.h"
#include "step.h"
#include "thresholds.h"

/* Ranks that have given up no longer spin, though they may live on for minutes. */
static struct moment find_trouble(const struct step *step)
{
    struct moment trouble = step_first_death(step);

    if (step->outcome != OUTCOME_FAILED)
        return NO_MOMENT;
    FOR_EACH (const struct process, process, step->processes) {
        struct moment abort = {process->abort_ms, process->host};

        if (process->aborted && moment_order(abort) < moment_order(trouble))
            trouble = abort;
    }
    return trouble;
}

static bool is_seen(const struct step *step, const struct process *process)
{
    if (process->host->log.lossy)
        return false;
    if (step->outcome == OUTCOME_RUNNING)
        return process->host->coverage == COVERAGE_WHOLE;
    return step->trouble.ms != NO_TIME && is_seen_until(process->host, step->trouble);
}

/* A rank that is told to end may work for a moment, and has not recovered for that. */
static bool has_lasted(const struct step *step, const struct spell *spell)
{
    if (spell->until_ms == NO_TIME)
        return true;
    if (step->outcome == OUTCOME_RUNNING)
        return false;
    return !is_later_by((struct moment){spell->until_ms, spell->since.host}, step->trouble,
                        DYING_MS);
}

static const struct spell *find_final_spell(const struct step *step, const struct process *process)
{
    FOR_EACH (const struct spell, spell, process->activity.spells)
        if (has_lasted(step, spell))
            return spell;
    return NULL;
}

void activity_settle(struct step *step)
{
    step->trouble = find_trouble(step);
    step->is_suspended = slurm_says(step, "SUSPENDED");
    FOR_EACH (const struct host, host, step->hosts)
        step->is_suspended |= host->is_suspended;
    FOR_EACH (struct process, process, step->processes)
        if (is_seen(step, process))
            process->activity.final = find_final_spell(step, process);
}

bool is_in_spell(const struct process *process, enum spell_state state)
{
    return process->activity.final && process->activity.final->state == state;
}

int64_t time_since(const struct step *step, struct moment moment)
{
    if (step->outcome == OUTCOME_RUNNING)
        return step->now_ms - moment_ms(moment);
    return moment_ms(step->trouble) - moment_ms(moment);
}

/* Once a step has ended, its output's time is that of Slurm's last words, so a line must tell. */
static int64_t find_silence_of_output_ms(const struct step *step)
{
    const struct event *end = first_event(step, EVENT_SLURM_END);

    if (step->outcome == OUTCOME_RUNNING)
        return step->now_ms - step->output_ms;
    if (end && end->quiet_ms)
        return end->quiet_ms;
    return INT64_MAX;
}

int64_t find_silence_ms(const struct step *step)
{
    int64_t silence_ms = find_silence_of_output_ms(step);

    /* Whatever the job printed, it did hang if its watchdog says so. */
    if (first_event(step, EVENT_TIMEOUT))
        return INT64_MAX;
    if (step->outcome != OUTCOME_RUNNING && step->trouble.ms == NO_TIME)
        return silence_ms;
    FOR_EACH (const struct process, process, step->processes) {
        struct moment wrote = {process->activity.wrote_ms, process->host};

        if (wrote.ms)
            silence_ms = MIN(silence_ms, time_since(step, wrote));
    }
    return silence_ms;
}
