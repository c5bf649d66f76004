/* Judges each job of a period, and keeps only its outcome on each host, and its failures. */
#include "period.h"

#include "analysis/sources/slurm/slurm.h"
#include "nccld/hostlist.h"
#include "nccld/output.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

/* For one user. A few bytes of host list can name 65,536 hosts, and each becomes four metrics. */
#define NEW_HOST_LIMIT 20000

_Static_assert(KIND_COUNT <= 64, "a host's kinds are a mask");

static struct period_user *find_user(struct period *period, const char *name)
{
    struct arena *arena = &period->arena;
    struct key key = {&period->users, 0, span_of(name)};
    struct period_user *user = table_item(arena, &period->table, key, sizeof *user);

    if (!user->name) {
        *user = (struct period_user){arena_string(arena, name), .index = period->users.count};
        list_add(arena, &period->users, user);
    }
    return user;
}

/* NULL for a name that no node can have. It could otherwise end up in a command line. */
static struct period_host *find_host(struct period *period, struct period_user *user,
                                     const struct host *host)
{
    struct arena *arena = &period->arena;
    const char *name = host->node ? host->node : host->name;
    size_t size = strspn(name, HOST_NAME_BYTES);

    if (!size || name[size] || name[0] == '-' || size >= HOSTLIST_NAME_SIZE)
        return NULL;

    struct key key = {&period->hosts, 0, {name, size}};
    struct period_host *known = table_find(&period->table, key);
    if (known)
        return known;
    if (user->new_hosts++ >= NEW_HOST_LIMIT) {
        if (user->new_hosts == NEW_HOST_LIMIT + 1)
            complain("%s's logs name more than %d hosts; leaving out the rest of them", user->name,
                     NEW_HOST_LIMIT);
        return NULL;
    }

    struct period_host *added = table_item(arena, &period->table, key, sizeof *added);
    added->name = arena_string(arena, name);
    list_add(arena, &period->hosts, added);
    return added;
}

/* Jobs are added one at a time, so a host's visit by this one can only be its last. */
static struct visit *find_visit(struct period *period, struct period_host *host,
                                struct period_job *job)
{
    struct visit *visit = list_last(&host->visits);

    if (!visit || visit->job != job) {
        visit = ARENA_COPY(&period->arena, (struct visit){.host = host, .job = job});
        job->host_count++;
        list_add(&period->arena, &host->visits, visit);
    }
    return visit;
}

/* A crash that gives no reason may be the program's, or bad memory's. */
static bool is_unexplained(const struct candidate *cause)
{
    /* Whatever makes a rank sleep, such as a shard of data, is not known to follow its host. */
    if (cause->is_idleness)
        return false;
    return cause->class == CLASS_UNKNOWN || cause->kind == KIND_TASK_FAILED;
}

/* `cause` is NULL if the step did not fail. */
static void add_visits(struct period *period, struct period_job *job, const struct step *step,
                       const struct candidate *cause)
{
    bool unexplained = cause && is_unexplained(cause);

    job->is_unexplained |= unexplained;
    FOR_EACH (const struct host, host, step->hosts) {
        struct period_host *known = is_in_fleet(host) ? find_host(period, job->user, host) : NULL;

        if (!known)
            continue;

        struct visit *visit = find_visit(period, known, job);
        visit->failed |= cause != NULL;
        visit->is_unexplained |=
            unexplained && (!cause->hosts.count || list_holds(&cause->hosts, host));
    }
}

/* A warning counts too, such as that of a port which failed under a job that went on. */
static void add_blame(struct period *period, struct period_job *job, const struct step *step,
                      const struct placing *placing)
{
    const struct candidate *candidate = placing->candidate;

    if (placing->standing > STANDING_LISTED || candidate->severity == SEVERITY_NOTE ||
        candidate->class > CLASS_SETUP)
        return;
    FOR_EACH (const struct host, host, candidate->hosts) {
        /* Slurm may name a node that failed before it had a log. */
        bool is_node = is_in_fleet(host) || candidate->kind == KIND_NODE_FAILURE;
        struct period_host *known = is_node ? find_host(period, job->user, host) : NULL;

        if (!known)
            continue;
        known->kinds |= UINT64_C(1) << candidate->kind;
        struct visit *visit = find_visit(period, known, job);
        if (candidate->class != CLASS_HARDWARE)
            continue;
        visit->blamed = true;
        visit->start_ms = step->header.start_ms;
        visit->end_ms = host->log.ended ? job->time_ms : MAX(job->time_ms, step->slurm_end_ms);
    }
}

/* The first rank does work that the others do not, such as writing to a disk that is full. */
static bool names_first_rank_alone(const struct step *step, const struct candidate *cause)
{
    struct list ranks = suspect_ranks(step->arena, step, cause);

    return ranks.count == 1 && *(const int64_t *)ranks.items[0] == 0;
}

static void note_named_host(struct period *period, struct period_job *job, const struct step *step,
                            const struct candidate *cause)
{
    const struct host *host = list_first(&cause->hosts);

    if (job->named_host || cause->hosts.count != 1 || cause->is_idleness)
        return;
    if (!is_in_fleet(host) || names_first_rank_alone(step, cause))
        return;
    job->named_host = find_host(period, job->user, host);
    job->named_kind = cause->kind;
}

static void add_cause(struct period *period, const struct failure *failure)
{
    const struct finding *finding = failure->finding;
    struct key key = {&period->causes, (uint64_t)finding->class * KIND_COUNT + finding->kind,
                      SPAN("")};
    struct cause *cause = table_item(&period->arena, &period->table, key, sizeof *cause);

    cause->class = finding->class;
    cause->kind = finding->kind;
    cause->count++;
    list_add_once(&period->arena, &cause->users, failure->job->user);
    list_add_once(&period->arena, &period->causes, cause);
}

/* While one job is judged. */
struct adding {
    struct period *period;
    const char *user;
    int64_t modified_ms;
    struct period_job *job; /* NULL until one of its steps is in the period. */
};

/* The records date a step better than a copy's file does, unless they lie in the future. */
static int64_t find_time(const struct adding *adding, const struct step *step)
{
    int64_t time_ms = step_last_ms(step);

    if (time_ms == NO_TIME && step->id < 0)
        return adding->job ? adding->job->time_ms : NO_TIME;
    if (time_ms == NO_TIME || time_ms > adding->modified_ms + DAY_MS)
        return adding->modified_ms;
    return time_ms;
}

static struct failure *make_failure(struct period *period, const struct period_job *job,
                                    const struct judgement *judgement, int64_t time_ms)
{
    const struct step *step = judgement->step;
    struct failure failure = {job,
                              say_step(&period->arena, job->label, step),
                              step->id,
                              step->restart,
                              time_ms,
                              make_placed_finding(&period->arena, step, &judgement->ranking,
                                                  list_first(&judgement->ranking.placings))};

    return ARENA_COPY(&period->arena, failure);
}

static bool add_step(void *context, const struct judgement *judgement)
{
    struct adding *adding = context;
    struct period *period = adding->period;
    const struct step *step = judgement->step;
    const struct placing *cause = judgement->cause;
    int64_t time_ms = find_time(adding, step);

    /* What happened outside the steps that have logs counts as a step only if it failed. */
    if (time_ms < period->since_ms || (step->id < 0 && !cause))
        return true;

    struct period_user *user = find_user(period, adding->user);
    if (user->new_hosts > NEW_HOST_LIMIT) {
        period->unread_count += !adding->job;
        return false;
    }
    if (!adding->job) {
        adding->job = arena_alloc(&period->arena, sizeof *adding->job);
        *adding->job = (struct period_job){
            step->job, arena_text(&period->arena, span_of(judgement->job->label)), .user = user};
        list_add(&period->arena, &period->jobs, adding->job);
    }

    struct period_job *job = adding->job;
    job->time_ms = MAX(job->time_ms, time_ms);
    period->step_count++;
    if (judgement->is_part_of_another)
        return true;
    if (step->id >= 0)
        add_visits(period, job, step, cause ? cause->candidate : NULL);
    FOR_EACH (const struct placing, placing, judgement->ranking.placings)
        add_blame(period, job, step, placing);
    if (cause)
        note_named_host(period, job, step, cause->candidate);
    job->is_over |= cause || step->outcome != OUTCOME_RUNNING;
    if (cause) {
        struct failure *failure = make_failure(period, job, judgement, time_ms);

        list_add(&period->arena, &period->failures, failure);
        add_cause(period, failure);
    } else if (step->outcome == OUTCOME_RUNNING && judgement->ranking.cause) {
        list_add(&period->arena, &period->hangs, make_failure(period, job, judgement, time_ms));
    }
    return true;
}

/* A record can be forged, and a file's owner cannot. But a copy is root's, or our own. */
static const char *find_owner(struct period *period, const struct job *job, uid_t owner)
{
    const struct step *step = job_last_attempt(job);
    const char *claimed = step && step->header.user[0] ? step->header.user : NULL;
    struct arena *arena = &period->arena;

    if (claimed && (owner == 0 || owner == geteuid()))
        return arena_string(arena, claimed);

    /* A directory service may be slow, so each owner is looked up once. */
    const char **name = (const char **)table_place(arena, &period->table,
                                                   (struct key){&period->user, owner, SPAN("")});
    if (*name)
        return *name;

    const struct passwd *account = getpwuid(owner);
    if (account)
        *name = arena_string(arena, account->pw_name);
    else if (claimed && step->header.uid == owner)
        *name = arena_string(arena, claimed);
    else
        *name = arena_printf(arena, "%u", owner);
    return *name;
}

static void add_runs(struct adding *adding, struct job *job)
{
    struct list earlier_steps = job->earlier_steps;

    analysis_judge(job, adding->period->now_ms, add_step, adding);

    /* An earlier job with the same id may be in the period too. */
    job->earlier_steps = job->steps;
    job->steps = earlier_steps;
    adding->job = NULL;
    analysis_judge(job, adding->period->now_ms, add_step, adding);
}

void period_add_job(struct period *period, struct analysis *analysis)
{
    const struct target_file *newest = target_newest(analysis->files, analysis->count);
    struct job *job = analysis_load(analysis);
    struct adding adding = {period, find_owner(period, job, newest->status.st_uid),
                            .modified_ms = newest->status.st_mtime * INT64_C(1000)};
    bool is_chosen = !period->user || strcmp(adding.user, period->user) == 0;

    /* A log that is missing from its step could get its host accused. */
    if (is_chosen && job->has_read_errors)
        period->unread_count++;
    else if (is_chosen)
        add_runs(&adding, job);
    job_free(job);
}

static struct sort_key latest_first(const void *item)
{
    const struct failure *failure = item;

    return SORT_KEY(-failure->time_ms, -failure->job->id, -failure->step);
}

static struct sort_key commonest_first(const void *item)
{
    const struct cause *cause = item;

    return SORT_KEY(-(int64_t)cause->count, cause->class, cause->kind);
}

static struct sort_key most_suspect_first(const void *item)
{
    const struct period_host *host = item;

    return (struct sort_key){
        {-(int)host->suspicion, -(int64_t)host->held.count, -(int64_t)host->failed}, host->name};
}

static void add_unasked(struct period *period, const char *question, const char *problem)
{
    if (problem)
        list_add(&period->arena, &period->unasked,
                 arena_printf(&period->arena, "could not ask Slurm %s (%s)", question, problem));
}

void period_conclude(struct period *period)
{
    add_unasked(period, "how the latest jobs ended", slurm_controller_problem());
    add_unasked(period, "which nodes failed, or how older jobs ended", slurm_accounting_problem());
    find_suspects(period);
    list_sort_by(&period->failures, latest_first);
    list_sort_by(&period->hangs, latest_first);
    list_sort_by(&period->causes, commonest_first);
    list_sort_by(&period->hosts, most_suspect_first);
}
