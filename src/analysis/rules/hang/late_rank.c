/*
 * Who keeps the others waiting? `calls` records give the times of some calls, the same ones in each
 * rank. A rank is late if it makes them well after the middle rank of its communicator does: by
 * at least 50 ms and a tenth of the time between calls, beyond the doubt in the clocks. That takes
 * at least six timed calls, of about the last ten minutes, and three quarters must show the delay.
 *
 * A call only queues work, so a rank also looks late if it alone waits for its GPU while the others
 * run ahead. But their lead then grows and collapses, where a slow rank's delay is steady. A rank
 * that sends and receives is never named: it may be a stage of a pipeline, which is late by design.
 */
#include "analysis/rules/rule.h"

#include <stdlib.h>

/* One call, as all ranks of a communicator made it. Times are by the common clock. */
struct sample {
    uint64_t number;
    size_t count;
    int64_t *times_ms; /* By the members' order. */
    int64_t usual_ms;
};

struct timing {
    struct list samples;
    int64_t call_gap_ms, sample_gap_ms; /* The means. */
};

struct delay {
    const struct member *member;
    int64_t ms;
    int64_t call_gap_ms;
};

/* Of the two in the middle, the lower. */
static int64_t median_of(const struct step *step, const int64_t *values, size_t count)
{
    int64_t *sorted = arena_copy(step->arena, values, count * sizeof *values);

    qsort(sorted, count, sizeof *sorted, compare_int64s);
    return sorted[(count - 1) / 2];
}

static struct sort_key by_call(const void *sample)
{
    return SORT_KEY((int64_t)((const struct sample *)sample)->number);
}

/* The calls that every rank has timed, in order. */
static struct list find_samples(const struct step *step, const struct communicator *communicator)
{
    const size_t size = communicator->members.count;
    struct table by_number = {0};
    struct list samples = {0};

    for (size_t i = 0; i < size; i++) {
        const struct member *member = communicator->members.items[i];

        if (!member->summary || !has_all_calls(member))
            break;
        FOR_EACH (const struct call_time, time, member->summary->times) {
            struct key key = NUMBER_KEY(time->number);
            struct sample *sample = table_item(step->arena, &by_number, key, sizeof *sample);

            /* An earlier member has not timed it. */
            if (sample->count != i)
                continue;
            if (i == 0) {
                sample->number = time->number;
                sample->times_ms = arena_alloc(step->arena, size * sizeof *sample->times_ms);
            }
            sample->times_ms[sample->count++] =
                moment_ms((struct moment){time->ms, member->process->host});
            if (sample->count == size)
                list_add(step->arena, &samples, sample);
        }
    }
    FOR_EACH (struct sample, sample, samples)
        sample->usual_ms = median_of(step, sample->times_ms, size);
    list_sort_by(&samples, by_call);
    return samples;
}

/* False if too few calls were timed. */
static bool find_timing(const struct step *step, const struct communicator *communicator,
                        struct timing *timing)
{
    struct list samples = find_samples(step, communicator);

    if (samples.count < FEWEST_TIMED_CALLS)
        return false;

    const struct sample *first = list_first(&samples);
    const struct sample *last = list_last(&samples);
    int64_t ms = last->usual_ms - first->usual_ms;
    *timing = (struct timing){samples, ms / (int64_t)(last->number - first->number),
                              ms / (int64_t)(samples.count - 1)};
    return true;
}

/* The usual delay of the member with that index, or 0 if it has no steady one. */
static int64_t find_steady_delay_ms(const struct step *step, const struct timing *timing,
                                    size_t index)
{
    int64_t *delays = arena_alloc(step->arena, timing->samples.count * sizeof *delays);
    size_t count = 0;
    size_t steady = 0;

    FOR_EACH (const struct sample, sample, timing->samples)
        delays[count++] = sample->times_ms[index] - sample->usual_ms;

    int64_t usual_ms = median_of(step, delays, count);
    for (size_t i = 0; i < count; i++)
        steady += 2 * llabs(delays[i] - usual_ms) <= usual_ms;
    if (100 * steady < STEADY_PERCENT * count)
        return 0;
    /* Ranks that lead by many calls may be running ahead, and chance can make few look steady. */
    if (usual_ms > QUEUED_CALLS * timing->call_gap_ms && count < MANY_TIMED_CALLS)
        return 0;
    /* Ranks that go on to the next timed call have not waited for this one. */
    if (usual_ms >= timing->sample_gap_ms)
        return 0;
    return usual_ms;
}

static int64_t barrier_of(const struct member *member)
{
    const struct host *host = member->process->host;

    return moment_ms((struct moment){host->barrier_ms, host});
}

/* What the middle of a communicator's hosts have. */
struct usual_clock {
    int64_t barrier_ms;
    int64_t correction_ms; /* At least half of the ranks' times were corrected by this much. */
};

static struct usual_clock find_usual_clock(const struct step *step,
                                           const struct communicator *communicator)
{
    int64_t *barriers = arena_alloc(step->arena, communicator->members.count * sizeof *barriers);
    int64_t *negated = arena_alloc(step->arena, communicator->members.count * sizeof *negated);
    size_t count = 0;

    FOR_EACH (const struct member, member, communicator->members) {
        barriers[count] = barrier_of(member);
        negated[count++] = -llabs(member->process->host->clock_offset_ms);
    }
    return (struct usual_clock){median_of(step, barriers, count), -median_of(step, negated, count)};
}

/*
 * The model lets small offsets pass, but here each millisecond adds to the delay. So a host's clock
 * may be ahead by as much as its init seemed to end late, unless another of its ranks is on time.
 * And a clock that the model has corrected may have been right, on a host that was only slow.
 */
static int64_t find_doubt_ms(const struct communicator *communicator, const int64_t *delays_ms,
                             const struct member *member, struct usual_clock usual)
{
    const struct host *host = member->process->host;
    int64_t doubt_ms = llabs(barrier_of(member) - usual.barrier_ms);

    doubt_ms = MAX(doubt_ms, host->clock_doubt_ms);
    doubt_ms += llabs(host->clock_offset_ms) + usual.correction_ms;
    for (size_t i = 0; i < communicator->members.count; i++) {
        const struct member *other = communicator->members.items[i];

        if (other->process->host == host && delays_ms[i] < doubt_ms)
            doubt_ms = delays_ms[i];
    }
    return doubt_ms;
}

static struct list find_delays(const struct step *step, const struct communicator *communicator)
{
    const size_t size = communicator->members.count;
    struct list delays = {0};
    struct timing timing;

    if ((int64_t)size != communicator->size || !are_calls_comparable(step, communicator))
        return delays;
    if (!find_timing(step, communicator, &timing))
        return delays;

    int64_t *delays_ms = arena_alloc(step->arena, size * sizeof *delays_ms);
    struct usual_clock usual = find_usual_clock(step, communicator);
    for (size_t i = 0; i < size; i++)
        delays_ms[i] = find_steady_delay_ms(step, &timing, i);
    for (size_t i = 0; i < size; i++) {
        const struct member *member = communicator->members.items[i];

        if (delays_ms[i] < LEAST_DELAY_MS)
            continue;

        int64_t sure_ms = delays_ms[i] - find_doubt_ms(communicator, delays_ms, member, usual);
        if (sure_ms < LEAST_DELAY_MS || DELAY_SHARE * sure_ms < timing.call_gap_ms)
            continue;
        LIST_ADD_COPY(step->arena, &delays,
                      (struct delay){member, delays_ms[i], timing.call_gap_ms});
    }
    return delays;
}

static bool may_be_stage(const struct process *process)
{
    FOR_EACH (const struct member, member, process->members)
        if (member->summary && member->summary->has_transfers)
            return true;
    return false;
}

static void add_late(const struct step *step, struct list *found, const struct list *delays)
{
    const struct delay *first = list_first(delays);
    struct candidate *candidate =
        candidate_add(step, found, KIND_RANK_LATE, STRENGTH_NONE, SEVERITY_WARNING,
                      SAY(step, "kept the other ranks waiting, by %s at calls that are %s apart",
                          say_duration(step, first->ms), say_duration(step, first->call_gap_ms)));

    candidate->wording = WORDING_PREDICATE;
    FOR_EACH (const struct delay, delay, *delays) {
        suspect_process(step, candidate, delay->member->process);
        cite(candidate, delay->member->summary->evidence);
    }
}

void find_late_rank(const struct step *step, struct list *found)
{
    struct list delays = {0};
    struct list waiting = {0};
    struct list own = {0};

    if (!step->counts_calls)
        return;
    FOR_EACH (const struct communicator, communicator, step->communicators) {
        struct list here = find_delays(step, communicator);
        struct list late = {0};

        FOR_EACH (const struct delay, delay, here) {
            list_add(step->arena, &delays, delay);
            list_add_once(step->arena, &late, delay->member);
        }
        FOR_EACH (const struct member, member, communicator->members)
            if (late.count && !list_holds(&late, member))
                list_add_once(step->arena, &waiting, member->process);
    }
    /* A rank that is kept waiting in one communicator comes late to its next. */
    FOR_EACH (const struct delay, delay, delays)
        if (!list_holds(&waiting, delay->member->process) && !may_be_stage(delay->member->process))
            list_add(step->arena, &own, delay);
    if (own.count)
        add_late(step, found, &own);
}
