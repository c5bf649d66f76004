/*
 * A kernel's line belongs to the step that ran at its time, wherever it stands in the output. The
 * time is a date, or dmesg's seconds since the boot, which the uptime in a host's log makes one.
 * A line from shortly before a step is kept, with a doubt, since a GPU may have failed by then.
 */
#include "event.h"
#include "job.h"
#include "thresholds.h"

/* The kernel's log goes by a clock that NTP does not correct, by up to one part in 2,000. */
#define DRIFT_DIVISOR 2000

/* When a line was written, as seen from one step. The nearest comes last. */
enum timing {
    TIMING_NONE, /* The step has no such host. */
    TIMING_OUTSIDE,
    TIMING_UNKNOWN,
    TIMING_JUST_BEFORE,
    TIMING_DURING,
};

/* Other hosts may go on long after one has closed its log. NO_TIME if none has. */
static int64_t find_end_ms(const struct step *step)
{
    return step->end_ms == NO_TIME ? NO_TIME : step_last_ms(step);
}

static enum timing find_timing(int64_t time_ms, int64_t start_ms, int64_t end_ms, int64_t doubt_ms)
{
    if (time_ms < start_ms - doubt_ms)
        return TIMING_OUTSIDE;
    if (end_ms != NO_TIME && time_ms > end_ms + doubt_ms)
        return TIMING_OUTSIDE;
    /* Both kinds of time are cut to whole seconds. */
    return time_ms < start_ms - SECOND_MS ? TIMING_JUST_BEFORE : TIMING_DURING;
}

static enum timing time_by_date(const struct step *step, const struct event *event)
{
    int64_t start_ms = step->header.start_ms;
    int64_t end_ms = find_end_ms(step);

    return MAX(find_timing(event->dates_ms[0], start_ms, end_ms, DATE_DOUBT_MS),
               find_timing(event->dates_ms[1], start_ms, end_ms, DATE_DOUBT_MS));
}

static enum timing time_on_host(const struct host *host, int64_t uptime_s, int64_t end_ms)
{
    const struct host_log *log = &host->log;
    int64_t doubt_ms = DATE_DOUBT_MS + uptime_s * SECOND_MS / DRIFT_DIVISOR;

    if (log->uptime_s <= 0)
        return TIMING_UNKNOWN;
    return find_timing(log->start_ms + (uptime_s - log->uptime_s) * SECOND_MS, log->start_ms,
                       end_ms, doubt_ms);
}

/* A line that names no host may be from any, even from one whose log we lack. */
static enum timing time_by_uptime(const struct step *step, const struct event *event)
{
    const struct host *named = step_find_host(step, event->subject.host);
    enum timing nearest = TIMING_NONE;
    int64_t end_ms = find_end_ms(step);
    int64_t task_count = 0;

    if (event->subject.host.size)
        return named ? time_on_host(named, event->uptime_s, end_ms) : TIMING_NONE;
    FOR_EACH (const struct host, host, step->hosts) {
        enum timing timing = time_on_host(host, event->uptime_s, end_ms);

        nearest = MAX(nearest, timing);
        task_count += host->task_count;
    }
    return task_count < step->header.task_count ? MAX(nearest, TIMING_UNKNOWN) : nearest;
}

/* A log of an earlier release has none, and its job's lines are then taken as they come. */
static bool has_uptime(const struct step *step)
{
    const struct host *host = list_first(&step->hosts);

    return host && host->log.uptime_s > 0;
}

bool job_add_by_time(struct job *job, struct event *event)
{
    struct step *found = NULL;
    enum timing nearest = TIMING_NONE;

    if (!event->dates_ms[0] && !event->uptime_s)
        return false;
    FOR_EACH (struct step, step, job->steps) {
        if (!step->has_records)
            continue;

        enum timing timing =
            event->dates_ms[0] ? time_by_date(step, event) : time_by_uptime(step, event);
        bool is_in_time = timing >= TIMING_JUST_BEFORE;

        nearest = MAX(nearest, timing);
        if (is_in_time && (!found || step->ran_nccl_without_success))
            found = step;
        if (found == step || !found)
            event->may_be_earlier = timing != TIMING_DURING && (is_in_time || has_uptime(step));
    }
    if (found)
        list_add(found->arena, &found->events, event);
    else if (nearest == TIMING_OUTSIDE)
        job->untimely_count++;
    return found || nearest == TIMING_OUTSIDE;
}
