/*
 * Who never gave up? Ranks that time out, lose a peer or abort their communicators were all
 * waiting. The rank that they waited for is the only one that did none of this. A launcher's kill
 * silences ranks too, so every rank must be known, and all but one, or one host's, must have
 * spoken. It takes at least two that waited.
 *
 * If no rank stands out, the first timeout or lost connection is reported with no suspect.
 */
#include "analysis/rules/rule.h"

/* Signals make ranks abort too. */
static bool was_waiting(const struct step *step, const struct process *process)
{
    const struct ending *cancellation = step_cancellation(step);

    if (timed_out_or_lost_peer(process))
        return true;
    if (!process->aborted)
        return false;
    if (step->outcome == OUTCOME_SUCCEEDED || step->outcome == OUTCOME_RUNNING)
        return false;
    return !cancellation ||
           surely_before((struct moment){process->abort_ms, process->host}, cancellation->time);
}

static bool is_silent(const struct process *process)
{
    if (process->last_words.event || points_away(process->last_words.complaint))
        return false;
    if (process->aborted)
        return false;
    FOR_EACH (const struct member, member, process->members)
        if (!member->closed)
            return true;
    return !process->members.count;
}

/* Aborts alone say little of a rank that had no time for its own, or may have lost that line. */
static bool may_have_missed_abort(const struct step *step, const struct process *process,
                                  bool is_whole_host)
{
    if (!has_all_lines(step, process->host) || !process->members.count)
        return true;
    if (step->outcome == OUTCOME_UNRECORDED)
        return !is_whole_host;
    if (!is_cancelled(process->ending) || step->logged_count > 2)
        return false;
    return !surely_before(step_first_death(step), process->ending->time);
}

/* The output may stop before its words, and the logs that we lack may hold more ranks. */
static bool may_have_missed_words(const struct step *step, const struct process *process)
{
    /* It chose to fail, so words that name no process may be its own. */
    if (ended_in(process->ending, MANNER_EXIT))
        FOR_EACH (const struct event, event, step->events)
            if (IS_ONE_OF(event->type, EVENT_TIMEOUT, EVENT_LOST_PEER) && !is_attributed(event))
                return true;
    if (!step->has_records)
        return false;
    if (process->ending && process->ending->report)
        return false;
    return !are_others_whole(step, NULL) || ended_in(process->ending, MANNER_EXIT);
}

static bool is_rank(const struct step *step, const struct process *process)
{
    if (was_restarted(step, process))
        return false;
    return process->rank >= 0 || process->members.count;
}

/* It failed while no rank had yet given up, so it is the one that they waited for. */
static bool has_spoken_before(const struct process *process, const struct event *word)
{
    const struct event *own = process->last_words.event;

    return word && own && own->evidence.file == word->evidence.file && own->order < word->order;
}

/* Empty unless every rank is known, and at least two of them were waiting. */
static struct list find_silent(const struct step *step, const struct event *word)
{
    struct list silent = {0};
    size_t waiting = 0;

    if (step->thinned || (int64_t)step->ranks.count != step->rank_count)
        return silent;
    FOR_EACH (const struct process, process, step->processes) {
        if (!is_rank(step, process))
            continue;
        if (was_waiting(step, process))
            waiting++;
        else if (has_spoken_before(process, word))
            return (struct list){0};
        else if (is_silent(process))
            list_add(step->arena, &silent, process);
    }
    if (waiting < 2)
        return (struct list){0};
    return silent;
}

/* They are all of one host's processes, and there are at least two other hosts. */
static bool are_whole_host(const struct step *step, const struct list *processes)
{
    const struct process *first = list_first(processes);

    FOR_EACH (const struct process, process, *processes)
        if (process->host != first->host)
            return false;
    return processes->count == first->host->processes.count && step->logged_count > 2;
}

/* `word` is the others' first timeout or lost connection. With none, only aborts tell. */
static bool is_silence_telling(const struct step *step, const struct list *silent,
                               const struct event *word)
{
    const struct process *first = list_first(silent);

    if (!first)
        return false;

    bool is_whole_host = are_whole_host(step, silent);
    if (silent->count > 1 && !is_whole_host)
        return false;
    if (word)
        return !may_have_missed_words(step, first);
    return step->abort.text && !may_have_missed_abort(step, first, is_whole_host);
}

static void add_silent(const struct step *step, struct list *found, const struct list *silent,
                       const struct event *word)
{
    const struct process *first = list_first(silent);
    const struct member *member = list_first(&first->members);
    enum kind kind = KIND_HANG_AFTER_INIT;
    const char *what = "never timed out, while the other ranks did";

    if (!word) {
        kind = KIND_ABORT_WITHOUT_CAUSE;
        what = "never aborted, while the other ranks did";
    } else if (word->type == EVENT_LOST_PEER) {
        kind = KIND_PEER_LOST;
        what = "said nothing, while the other ranks lost a connection";
    } else if (first->was_forced) {
        kind = KIND_PROCESS_STUCK;
        what = "kept the other ranks waiting, and did not even answer SIGTERM";
    }

    struct candidate *candidate =
        candidate_add(step, found, kind, STRENGTH_ABSENCE, failure_severity(step), what);
    candidate->wording = WORDING_PREDICATE;
    FOR_EACH (const struct process, process, *silent)
        suspect_process(step, candidate, process);
    cite(candidate, word ? word->evidence : step->abort);
    if (first->was_forced)
        cite(candidate, first_event(step, EVENT_FORCED_KILL)->evidence);
    else if (member)
        cite(candidate, member->last_line);
}

static void add_unexplained_wait(const struct step *step, struct list *found,
                                 const struct event *event, const char *what)
{
    bool has_aborted = step->abort.text || step->echo.text;
    enum kind kind = KIND_HANG_AFTER_INIT;

    if (event->type == EVENT_TIMEOUT && has_aborted)
        kind = KIND_ABORT_WITHOUT_CAUSE;

    struct candidate *candidate = add_symptom(step, found, event, kind, what);
    candidate->inconclusive = true;
    if (event->sequence == 1)
        candidate->next =
            "the very first call never ended, so check the network and that all ranks began it";
}

static void add_lost_connection(const struct step *step, struct list *found,
                                const struct event *lost)
{
    struct candidate *candidate =
        add_symptom(step, found, lost, KIND_PEER_LOST, "ranks lost a connection");

    candidate->inconclusive = true;
    candidate->next = say_where_to_look(step);
    /* The job may have succeeded, and then its launchers lose their store as it ends. */
    if (step->outcome != OUTCOME_FAILED && lost->process->rank < 0)
        candidate->severity = SEVERITY_NOTE;
}

void find_silent_rank(const struct step *step, struct list *found)
{
    const struct event *timeout = first_event(step, EVENT_TIMEOUT);
    const struct event *lost = first_event(step, EVENT_LOST_PEER);
    const struct event *uneven = first_event(step, EVENT_UNEVEN_CALLS);

    if (is_in_teardown(step, lost))
        lost = NULL;

    const struct event *word = timeout ? timeout : lost;
    struct list silent = find_silent(step, word);
    if (is_silence_telling(step, &silent, word))
        add_silent(step, found, &silent, word);
    else if (timeout)
        add_unexplained_wait(step, found, timeout,
                             "the program's watchdog gave up on a call, and no rank stands out");
    else if (uneven)
        add_unexplained_wait(step, found, uneven,
                             "ranks have made different numbers of calls, and none is behind most");
    else if (lost)
        add_lost_connection(step, found, lost);
}
