/*
 * Aligns the hosts' clocks, by two things that happen on all hosts together: the step's start, and
 * `Init COMPLETE` of its largest communicator. Two events have a sure order only if they are
 * further apart than a margin, plus the doubt that remains in their hosts' clocks.
 */
#include "step.h"
#include "thresholds.h"

#include <stdlib.h>

int64_t moment_ms(struct moment moment)
{
    return moment.ms == NO_TIME ? NO_TIME : moment.ms - moment.host->clock_offset_ms;
}

int64_t least_gap_ms(struct moment early, struct moment late)
{
    int64_t gap = moment_ms(late) - moment_ms(early);

    if (early.host != late.host)
        gap -= early.host->clock_doubt_ms + late.host->clock_doubt_ms;
    return gap;
}

bool is_later_by(struct moment early, struct moment late, int64_t gap_ms)
{
    if (early.ms == NO_TIME || late.ms == NO_TIME)
        return false;
    return least_gap_ms(early, late) > gap_ms;
}

bool surely_before(struct moment early, struct moment late)
{
    if (early.host == late.host)
        return is_later_by(early, late, SAME_HOST_MARGIN_MS);
    return is_later_by(early, late, OTHER_HOST_MARGIN_MS);
}

int64_t moment_order(struct moment moment)
{
    return moment.ms == NO_TIME ? INT64_MAX : moment_ms(moment);
}

static int64_t median_ms(struct list *times)
{
    list_sort_by(times, by_number);
    return times->count ? *(int64_t *)times->items[(times->count - 1) / 2] : NO_TIME;
}

/* All ranks complete a communicator together. Notes when each host did so in the largest. */
static void find_barrier(struct step *step)
{
    struct list members = {0};

    FOR_EACH (const struct communicator, communicator, step->communicators) {
        if (!communicator->has_init || (int64_t)communicator->members.count > communicator->size)
            continue;
        if (communicator->members.count > members.count)
            members = communicator->members;
    }
    FOR_EACH (const struct member, member, members) {
        struct host *host = member->process->host;

        host->barrier_ms = MAX(host->barrier_ms, member->complete_ms);
    }
}

/*
 * A host that both began and completed its init later than the others has a clock that is ahead.
 * With only one of the two it may just be slow, and then its times are in doubt.
 */
void clocks_settle(struct step *step)
{
    struct list starts = {0};
    struct list barriers = {0};

    find_barrier(step);
    FOR_EACH (struct host, host, step->hosts) {
        if (host->log.start_ms == NO_TIME)
            continue;
        list_add(step->arena, &starts, &host->log.start_ms);
        if (host->barrier_ms != NO_TIME)
            list_add(step->arena, &barriers, &host->barrier_ms);
    }

    int64_t usual_start = median_ms(&starts);
    int64_t usual_barrier = median_ms(&barriers);
    FOR_EACH (struct host, host, step->hosts) {
        if (host->log.start_ms == NO_TIME)
            continue;

        int64_t at_start = host->log.start_ms - usual_start;
        int64_t at_barrier =
            host->barrier_ms == NO_TIME ? at_start : host->barrier_ms - usual_barrier;
        if (llabs(at_barrier) <= SAME_CLOCK_MS)
            continue;
        if (host->barrier_ms != NO_TIME && (at_start < 0) == (at_barrier < 0))
            host->clock_offset_ms = llabs(at_start) < llabs(at_barrier) ? at_start : at_barrier;
        host->clock_doubt_ms = llabs(at_barrier - host->clock_offset_ms);
    }
}
