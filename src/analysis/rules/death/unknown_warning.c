/*
 * Warnings that no signature knows. Each pattern is a note. It may be the cause if its process did
 * not get over it and has no known complaint, and the ranking then takes it where nothing else says
 * why. Its hosts are suspects only if they are few, and it names no peer.
 */
#include "analysis/rules/rule.h"

/* The rest are only counted, so that a new release of NCCL cannot flood the report. */
#define PATTERNS_SHOWN 10

/* Below INFO no later line shows that a warning did no harm, but the time that passed can. */
static bool may_be_fatal(const struct step *step, const struct complaint *complaint)
{
    if (complaint->survived || step->outcome == OUTCOME_SUCCEEDED)
        return false;
    if (complaint->process->last_words.complaint)
        return false;
    return !is_later_by(complaint->time, step_first_death(step), LONGEST_WATCHDOG_MS);
}

static void add_pattern(const struct step *step, struct list *found,
                        const struct unknown_warning *unknown)
{
    struct list hosts = reporters_of(step, &unknown->complaints);
    const struct complaint *fatal = NULL;
    struct candidate *candidate =
        add_note(step, found, KIND_UNRECOGNIZED,
                 SAY(step, "a warning that nccld does not know came %s%s",
                     unknown->count == 1 ? "once" : say_count(step, unknown->count, "time"),
                     say_where(step, &hosts)));

    FOR_EACH (const struct complaint, complaint, unknown->complaints) {
        if (!may_be_fatal(step, complaint))
            continue;
        if (!fatal || moment_order(complaint->time) < moment_order(fatal->time))
            fatal = complaint;
    }
    if (!fatal) {
        cite(candidate, unknown->evidence);
        return;
    }
    candidate->strength = STRENGTH_DIFFERENCE;
    candidate->severity = SEVERITY_WARNING;
    candidate->inconclusive = true;
    candidate->time = fatal->time;
    cite(candidate, fatal->evidence);
    /* One that names a peer may be a victim's. */
    if (fatal->peer)
        return;
    if (step->fleet_size > 1 && are_few(step, hosts.count))
        suspect_reporters(step, candidate, &unknown->complaints);
}

/* Those that may have been fatal come first, earliest first. */
static struct sort_key fatal_first(const void *item)
{
    const struct candidate *pattern = item;

    return SORT_KEY(-(int)pattern->severity, moment_order(pattern->time),
                    (int64_t)pattern->evidence[0].line);
}

void find_unknown_warning(const struct step *step, struct list *found)
{
    struct list all = {0};

    FOR_EACH (const struct unknown_warning, unknown, step->unknown_warnings)
        if (unknown->count)
            add_pattern(step, &all, unknown);
    list_sort_by(&all, fatal_first);
    for (size_t i = 0; i < all.count && i < PATTERNS_SHOWN; i++)
        list_add(step->arena, found, all.items[i]);
    if (all.count <= PATTERNS_SHOWN)
        return;

    struct candidate *rest = add_note(step, found, KIND_UNRECOGNIZED,
                                      SAY(step, "unknown warnings of %s more",
                                          say_count(step, all.count - PATTERNS_SHOWN, "pattern")));
    rest->next = "`nccld show --level warn` prints them all";
    for (size_t i = PATTERNS_SHOWN; i < all.count; i++)
        cite(rest, ((const struct candidate *)all.items[i])->evidence[0]);
}
