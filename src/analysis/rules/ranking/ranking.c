/*
 * Picks the cause. Candidates are sorted by severity, then by the strength of their evidence, then
 * by whether they name a suspect. The best error is the first guess. While another candidate
 * explains the guess, by the table in explanations.c, the best of those takes its place.
 *
 * Other faults stay as findings or notes. Weaker errors, and what only repeats a better candidate,
 * are left out. The verdict comes last, and goes by the step's outcome before it goes by the cause.
 */
#include "ranking.h"

#include "analysis/model/event.h"

/* Why one candidate comes before another. */
struct preference {
    int order; /* Above zero if the left is the better. */
    const char *why;
};

/* The one comparator. A tie leaves the order of the rules. */
static struct preference compare(const struct candidate *left, const struct candidate *right)
{
    int sureness = compare_numbers(right->inconclusive, left->inconclusive);
    int naming = compare_numbers(has_suspect(left), has_suspect(right));
    const struct preference preferences[] = {
        {compare_numbers(left->severity, right->severity), "it is less grave than"},
        {left->severity == SEVERITY_WARNING ? sureness : 0, "it is less sure than"},
        /* Among notes, an open question matters most. */
        {left->severity == SEVERITY_NOTE ? -sureness : 0, "it matters less than"},
        {compare_numbers(left->strength, right->strength), "its evidence is weaker than that of"},
        {left->severity == SEVERITY_ERROR ? naming : 0, "it names nobody, unlike"},
    };

    for (size_t i = 0; i < COUNT_OF(preferences); i++)
        if (preferences[i].order)
            return preferences[i];
    return (struct preference){0, "it is no better than"};
}

static struct list sort_placings(const struct step *step, const struct list *candidates)
{
    struct list sorted = {0};

    FOR_EACH (const struct candidate, candidate, *candidates) {
        LIST_ADD_COPY(step->arena, &sorted,
                      (struct placing){candidate, .standing = STANDING_LISTED});
        for (size_t at = sorted.count - 1; at > 0; at--) {
            struct placing *before = sorted.items[at - 1];

            if (compare(candidate, before->candidate).order <= 0)
                break;
            sorted.items[at - 1] = sorted.items[at];
            sorted.items[at] = before;
        }
    }
    return sorted;
}

static void place(struct placing *placing, enum standing standing, const char *why,
                  const struct candidate *other)
{
    *placing = (struct placing){placing->candidate, standing, why, other};
}

/* A fault is worth a note even if it is not the cause. Weaker errors only follow from the cause. */
static void place_as_explained(struct placing *placing, const struct candidate *by)
{
    const struct candidate *candidate = placing->candidate;

    place(placing, is_fault(candidate) ? STANDING_LATER : STANDING_LEFT_OUT,
          explains(by, candidate), by);
}

/* The best that has not been placed yet and explains it, or NULL. */
static struct placing *find_explanation(const struct list *placings, const struct placing *effect)
{
    FOR_EACH (struct placing, placing, *placings) {
        const struct candidate *candidate = placing->candidate;

        if (placing == effect || placing->why)
            continue;
        if (!is_error(candidate) && candidate->strength != STRENGTH_DIFFERENCE)
            continue;
        if (explains(candidate, effect->candidate))
            return placing;
    }
    return NULL;
}

static void pick_cause(struct ranking *ranking, const struct list *placings)
{
    struct placing *guess = NULL;

    FOR_EACH (struct placing, placing, *placings)
        if (!guess && is_error(placing->candidate))
            guess = placing;
    if (!guess)
        return;
    while (is_error(guess->candidate)) {
        struct placing *behind = find_explanation(placings, guess);

        if (!behind)
            break;
        place_as_explained(guess, behind->candidate);
        ranking->effect = guess->candidate;
        guess = behind;
    }
    ranking->cause = guess->candidate;
    if (ranking->effect)
        place(guess, STANDING_CAUSE, "it explains", ranking->effect);
    else
        place(guess, STANDING_CAUSE, "it is the best error, and nothing explains it", NULL);
}

static void place_other_error(struct placing *placing, const struct list *placings,
                              const struct candidate *cause)
{
    const struct candidate *candidate = placing->candidate;

    FOR_EACH (const struct placing, other, *placings) {
        if (other == placing || !is_error(other->candidate))
            continue;
        if (explains(other->candidate, candidate)) {
            place_as_explained(placing, other->candidate);
            return;
        }
    }
    if (is_fault(candidate))
        place(placing, STANDING_LISTED, "it may be a fault of its own beside", cause);
    else if (compare(cause, candidate).order >= 0)
        place(placing, STANDING_LEFT_OUT, compare(cause, candidate).why, cause);
    else
        place(placing, STANDING_LEFT_OUT, "it is no better than an error that is explained by",
              cause);
}

static void place_other(struct placing *placing, const struct list *placings,
                        const struct candidate *cause)
{
    const struct candidate *candidate = placing->candidate;

    place(placing, STANDING_LISTED, "it is no error by itself", NULL);
    if (candidate->latent) {
        place(placing, STANDING_LEFT_OUT, "it matters only if it explains a failure", NULL);
        return;
    }
    if (!cause)
        return;

    bool both_quote = cause->has_last_words && candidate->has_last_words;
    if (is_error(candidate))
        place_other_error(placing, placings, cause);
    else if (candidate->last_resort || both_quote)
        place(placing, STANDING_LEFT_OUT, "it adds nothing to", cause);
    else if (candidate->kind == KIND_UNRECOGNIZED)
        place(placing, STANDING_ASIDE, "it does not explain", cause);
}

/* Each pattern of unknown warnings, and each variable, is a matter of its own. */
static bool says_the_same(const struct candidate *earlier, const struct candidate *later)
{
    if (earlier->last_resort && later->last_resort)
        return true;
    if (later->has_last_words && later->severity == SEVERITY_NOTE)
        return false;
    if (later->kind != earlier->kind)
        return false;
    if (later->kind == KIND_UNRECOGNIZED || later->kind == KIND_ENV_MISMATCH)
        return false;
    return !later->hosts.count || share_a_host(earlier, later);
}

static void leave_out_repeats(const struct list *placings)
{
    FOR_EACH (struct placing, later, *placings)
        FOR_EACH (const struct placing, earlier, *placings) {
            if (earlier == later || later->standing == STANDING_LEFT_OUT)
                break;
            if (earlier->standing != STANDING_LEFT_OUT &&
                says_the_same(earlier->candidate, later->candidate))
                place(later, STANDING_LEFT_OUT, "it adds nothing to", earlier->candidate);
        }
}

static struct list sort_by_standing(const struct step *step, const struct list *placings)
{
    struct list sorted = {0};

    for (enum standing standing = STANDING_CAUSE; standing <= STANDING_LEFT_OUT; standing++)
        FOR_EACH (const struct placing, placing, *placings)
            if (placing->standing == standing)
                list_add(step->arena, &sorted, placing);
    return sorted;
}

static bool is_wait(enum kind kind)
{
    return IS_ONE_OF(kind, KIND_INIT_HANG, KIND_HANG_AFTER_INIT, KIND_PROCESS_STUCK,
                     KIND_FILESYSTEM_HANG);
}

static bool did_no_harm(const struct step *step)
{
    return step->precedes_good_step && !first_event(step, EVENT_JOB_FAILED);
}

/* No log shows that it used NCCL, and it only exited: with no word, or before the real work. */
static bool is_bare_exit(const struct step *step, const struct candidate *cause)
{
    if (step->outcome != OUTCOME_FAILED || (step->has_records && step_ran_nccl(step)))
        return false;
    if (!cause || cause->class == CLASS_HARDWARE)
        return false;
    FOR_EACH (const struct ending, death, step->deaths)
        if (death->manner != MANNER_EXIT || died_of(death, SIGABRT))
            return false;
    if (did_no_harm(step))
        return true;
    if (cause->kind != KIND_TASK_FAILED || cause->topic != KIND_UNRECOGNIZED)
        return false;
    FOR_EACH (const struct event, event, step->events)
        if (is_live(event) &&
            !IS_ONE_OF(event->type, EVENT_TASK_EXIT, EVENT_SIGNALLED, EVENT_JOB_FAILED))
            return false;
    return true;
}

/* The script may have meant the step to end as it did. */
static bool may_be_intended(const struct step *step, const struct ranking *ranking)
{
    if (!ranking->cause)
        return false;
    if (!ranking->is_bare_exit)
        return ranking->cause->may_be_intended;
    if (did_no_harm(step))
        return true;
    if (ranking->cause->quotes_error)
        return false;
    return step->was_passed_over || (step->is_one_of_several && slurm_says(step, "COMPLETED"));
}

static bool has_failed(const struct step *step, const struct ranking *ranking)
{
    const struct candidate *cause = ranking->cause;

    if (step->outcome == OUTCOME_FAILED)
        return !may_be_intended(step, ranking);
    if (step->outcome == OUTCOME_SUCCEEDED)
        return cause && !cause->inconclusive;
    if (step->is_rest_of_job && did_no_harm(step))
        return false;
    if (first_event(step, EVENT_TIMEOUT) || first_event(step, EVENT_NCCL_ERROR))
        return true;
    if (!cause)
        return false;

    /* A difference is the cause only of the failure that it explains. */
    const struct candidate *shown =
        cause->strength == STRENGTH_DIFFERENCE && ranking->effect ? ranking->effect : cause;
    /* Ranks that wait may yet go on. */
    if (step->outcome == OUTCOME_RUNNING && is_wait(shown->kind))
        return false;
    /* An unknown warning is a sure cause once it is tied to a host. */
    if (cause->kind == KIND_UNRECOGNIZED)
        return has_suspect(cause) || has_suspect(ranking->effect);
    return !cause->inconclusive;
}

static bool is_seen_to_be_well(const struct step *step, bool has_findings)
{
    if (step->outcome == OUTCOME_RUNNING)
        return step->has_calls && step->stall_ms >= 0 && !is_stalled(step);
    if (step->outcome == OUTCOME_SUCCEEDED)
        return true;
    FOR_EACH (const struct process, process, step->processes)
        if (ended_badly(process->ending))
            return false;
    if (step->connected)
        return true;
    if (slurm_says(step, "COMPLETED"))
        return true;
    /* Below INFO, silence or a harmless warning is all that a good job leaves. */
    if (step->has_records)
        return step->level < LEVEL_INFO;
    return step->has_warnings && !has_findings;
}

/* The verdict says whether the step failed, even if no finding says why. */
static enum verdict find_verdict(const struct step *step, const struct ranking *ranking)
{
    const struct placing *first = list_first(&ranking->placings);

    if (has_failed(step, ranking))
        return VERDICT_FAILED;
    if (first && first->standing == STANDING_LEFT_OUT)
        first = NULL;
    if (ranking->cause)
        return VERDICT_UNKNOWN;
    if (first && first->candidate->inconclusive)
        return VERDICT_UNKNOWN;
    if (first && first->candidate->severity == SEVERITY_WARNING)
        return VERDICT_DEGRADED;
    return is_seen_to_be_well(step, first != NULL) ? VERDICT_CLEAN : VERDICT_UNKNOWN;
}

struct ranking rank_candidates(const struct step *step, const struct list *candidates)
{
    struct list placings = sort_placings(step, candidates);
    struct ranking ranking = {0};

    pick_cause(&ranking, &placings);
    FOR_EACH (struct placing, placing, placings)
        if (!placing->why)
            place_other(placing, &placings, ranking.cause);
    placings = sort_by_standing(step, &placings);
    leave_out_repeats(&placings);
    ranking.placings = sort_by_standing(step, &placings);
    ranking.is_bare_exit = is_bare_exit(step, ranking.cause);
    ranking.verdict = find_verdict(step, &ranking);
    return ranking;
}
