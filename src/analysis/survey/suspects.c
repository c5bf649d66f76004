/*
 * Which hosts keep breaking jobs. An administrator drains a suspect, so it takes one of three
 * strong reasons, which are tried in this order:
 *
 *   - It was blamed for hardware in several jobs, and not all at one time.
 *   - One kind of error follows it across several users: see following.c.
 *   - Unexplained failures follow it far beyond chance: see chance.c.
 *
 * Less than that makes it worth a look, and so are two hosts that nearly always ran together. Once
 * a host is a suspect, its jobs no longer count against the hosts that shared them.
 */
#include "period.h"

#include "nccld/output.h"

#include <math.h>
#include <sys/param.h>

/* One user may run the same broken program on the same hosts again, and two may share one. */
#define FOLLOWING_USERS 3
/*
 * A bound on the share of periods with no bad host that raise a suspect. It is a loose one: of the
 * made-up weeks of tests/cli/report.bats, far fewer than one in a hundred do.
 */
#define FALSE_ALARMS 0.1
/* A host must lead one that shared its failed jobs by odds of 20 to 1. This is the logarithm. */
#define CLEAR_LEAD 3.0

static void hold(struct period *period, struct period_host *host, enum suspicion suspicion,
                 bool for_hardware)
{
    struct list users = {0};

    host->suspicion = suspicion;
    host->held = (struct list){0};
    FOR_EACH (const struct visit, visit, host->visits)
        if (for_hardware ? visit->blamed : visit->is_unexplained && job_counts(visit->job)) {
            list_add(&period->arena, &host->held, visit->job);
            list_add_once(&period->arena, &users, visit->job->user);
        }
    host->user_count = users.count;
}

/* One fault may be bad luck or a wrong diagnosis, and it ends all the jobs that share the host. */
static bool was_blamed_twice(const struct period_host *host)
{
    int64_t first_end_ms = INT64_MAX;

    FOR_EACH (const struct visit, visit, host->visits)
        if (visit->blamed)
            first_end_ms = MIN(first_end_ms, visit->end_ms);
    FOR_EACH (const struct visit, visit, host->visits) {
        if (!visit->blamed)
            continue;
        if (visit->start_ms > first_end_ms || visit->end_ms - first_end_ms > LONGEST_WATCHDOG_MS)
            return true;
    }
    return false;
}

static void weigh_blame(struct period *period, struct period_host *host)
{
    FOR_EACH (const struct visit, visit, host->visits) {
        host->failed += visit->failed;
        host->blamed += visit->blamed;
    }
    if (host->blamed) {
        bool is_suspect = host->blamed > 1 && was_blamed_twice(host);

        hold(period, host, is_suspect ? SUSPICION_SUSPECT : SUSPICION_LOOK, true);
        host->reason = arena_printf(
            &period->arena, "blamed for hardware in %zu job%s of %zu user%s%s", host->blamed,
            plural(host->blamed), host->user_count, plural(host->user_count),
            host->blamed > 1 && !is_suspect ? ", all at one time" : "");
    } else if (host->kinds) {
        host->suspicion = SUSPICION_LOOK;
        host->reason = "named for how it is set up";
    }
}

static void weigh_following(struct period *period, struct period_host *host)
{
    enum kind kind = find_following_error(period, host);
    struct list jobs = {0};
    struct list users = {0};

    FOR_EACH (const struct visit, visit, host->visits)
        if (is_named_for(visit, kind) && job_counts(visit->job)) {
            list_add(&period->arena, &jobs, visit->job);
            list_add_once(&period->arena, &users, visit->job->user);
        }
    if (users.count < 2)
        return;
    host->suspicion = users.count >= FOLLOWING_USERS ? SUSPICION_SUSPECT : SUSPICION_LOOK;
    host->held = jobs;
    host->user_count = users.count;
    host->kinds |= UINT64_C(1) << kind;
    host->reason = arena_printf(&period->arena, "named for the same error in %zu jobs of %zu users",
                                jobs.count, users.count);
}

/* A suspect explains what went wrong in its jobs, so they say nothing of their other hosts. */
static void set_jobs_aside(const struct period_host *host, bool aside)
{
    FOR_EACH (const struct visit, visit, host->visits)
        visit->job->set_aside += aside ? 1 : -1;
}

/* `twin` is a host that cannot be told from it, or NULL. */
static void hold_for_failures(struct period *period, struct period_host *host,
                              const struct period_host *twin)
{
    double expected = 0;
    size_t jobs = 0;

    FOR_EACH (const struct visit, visit, host->visits)
        if (job_counts(visit->job)) {
            expected += visit->job->chance;
            jobs++;
        }
    hold(period, host, twin ? SUSPICION_LOOK : SUSPICION_SUSPECT, false);
    host->reason =
        arena_printf(&period->arena,
                     "%zu of its %zu jobs, of %zu users, failed with no known cause, where about "
                     "%.0f would by chance%s%s",
                     host->held.count, jobs, host->user_count, fmax(expected, 1),
                     twin ? "; but it mostly ran them with " : "", twin ? twin->name : "");
}

static struct period_host *find_strongest(const struct period *period, const struct list *hosts,
                                          double *weight)
{
    struct period_host *strongest = NULL;

    FOR_EACH (struct period_host, host, *hosts) {
        double own = weigh_failures(period, host);

        if (own >= *weight) {
            strongest = host;
            *weight = own;
        }
    }
    return strongest;
}

/* The hosts whose failures are nearly as strong, and are those of the jobs that `host` ran. */
static struct list find_twins(struct period *period, const struct list *hosts,
                              const struct period_host *host, double weight, double needed)
{
    struct list twins = {0};

    FOR_EACH (const struct period_host, other, *hosts) {
        if (other == host || weigh_failures(period, other) < weight - CLEAR_LEAD)
            continue;
        set_jobs_aside(other, true);
        if (weigh_failures(period, host) < fmin(needed, weight / 2))
            list_add(&period->arena, &twins, other);
        set_jobs_aside(other, false);
    }
    return twins;
}

/* The more hosts are compared, the further the unluckiest of them is from the usual. */
static void weigh_unexplained(struct period *period)
{
    const double needed = log((double)period->hosts.count / FALSE_ALARMS);
    struct list likely = {0};

    FOR_EACH (const struct period_host, host, period->hosts)
        if (host->suspicion != SUSPICION_SUSPECT &&
            weigh_failures(period, host) >= needed - CLEAR_LEAD)
            list_add(&period->arena, &likely, host);
    for (;;) {
        double weight = needed;
        struct period_host *host = find_strongest(period, &likely, &weight);

        if (!host)
            return;

        struct list twins = find_twins(period, &likely, host, weight, needed);
        hold_for_failures(period, host, list_first(&twins));
        FOR_EACH (struct period_host, twin, twins)
            hold_for_failures(period, twin, host);
        set_jobs_aside(host, true);
    }
}

void find_suspects(struct period *period)
{
    FOR_EACH (struct period_host, host, period->hosts) {
        weigh_blame(period, host);
        if (host->suspicion == SUSPICION_SUSPECT)
            set_jobs_aside(host, true);
    }
    FOR_EACH (struct period_host, host, period->hosts) {
        if (host->suspicion == SUSPICION_SUSPECT)
            continue;
        weigh_following(period, host);
        if (host->suspicion == SUSPICION_SUSPECT)
            set_jobs_aside(host, true);
    }
    estimate_chances(period);
    weigh_unexplained(period);
}
