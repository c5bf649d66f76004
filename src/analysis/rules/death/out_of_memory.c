/*
 * Did the OOM killer end a process? The node's `resources` record counts its kills, so it tells
 * whose SIGKILL was one, and whose was not. Lines of Slurm's and the kernel's say so too. Their
 * suspect is the rank whose pid the kernel gives. Other lines give at most a host, so there it is
 * the process that died first, if SIGKILL ended it.
 */
#include "analysis/rules/rule.h"

#define WHAT "ran out of host memory, and the kernel killed a process"

/* A record is written only if it differs from the last, so in a whole log an old one holds. */
bool clear_oom_killer(const struct step *step, struct candidate *candidate, const struct host *host)
{
    const struct resources *resources = &host->resources;

    if (!resources->evidence.text || resources->oom_kills != 0)
        return false;
    if (host->coverage != COVERAGE_WHOLE || host->log.lossy)
        return false;
    candidate->what = SAY(step, "%s; the OOM killer did not do it", candidate->what);
    cite(candidate, resources->evidence);
    return true;
}

static void explain_by_oom_killer(const struct step *step, struct candidate *candidate,
                                  const struct host *host)
{
    const struct resources *resources = &host->resources;
    const char *why = "";

    candidate->next = kinds[KIND_HOST_OOM].next;
    if (resources->limit_hits > 0)
        why = ", at the job's memory limit";
    if (resources->limit_hits == 0) {
        why = ", because the node itself ran out of memory";
        candidate->class = CLASS_UNKNOWN;
        candidate->next = "the job was within its own limit: see what else uses that node's memory";
    }
    candidate->what = SAY(step, "%s; the OOM killer did it%s", candidate->what, why);
    cite(candidate, resources->evidence);
}

void advise_on_killed_child(const struct step *step, struct candidate *candidate,
                            const struct host *host)
{
    if (host->resources.oom_kills > 0) {
        explain_by_oom_killer(step, candidate, host);
    } else if (clear_oom_killer(step, candidate, host)) {
        candidate->kind = KIND_TASK_FAILED;
        candidate->class = CLASS_UNKNOWN;
        candidate->next = FIND_THE_KILLER;
    }
}

/* Slurm and launchers kill too, but only after a failure. The count tells the OOM kills. */
static struct list find_oom_victims(const struct step *step)
{
    struct moment first = step_first_death(step);
    struct list victims = {0};

    FOR_EACH (const struct ending, death, step->deaths) {
        const struct host *host = death->time.host;
        int64_t earlier = 0;

        if (death->manner != MANNER_KILL || host->resources.oom_kills <= 0)
            continue;
        if (!has_time(death) || is_later_by(first, death->time, CLEAR_LEAD_MS))
            continue;
        FOR_EACH (const struct ending, other, step->deaths) {
            if (other == death)
                break;
            earlier += other->time.host == host;
        }
        if (earlier < host->resources.oom_kills)
            list_add(step->arena, &victims, death);
    }
    return victims;
}

static void add_recorded_kills(const struct step *step, struct list *found)
{
    struct list victims = find_oom_victims(step);
    const struct ending *first = list_first(&victims);

    if (!first)
        return;

    struct candidate *candidate =
        candidate_add(step, found, KIND_HOST_OOM, STRENGTH_LOCAL_FAULT, failure_severity(step),
                      SAY(step, "%s killed by SIGKILL%s", victims.count > 1 ? "were" : "was",
                          say_when(step, first->time)));
    candidate->time = first->time;
    explain_by_oom_killer(step, candidate, first->time.host);
    suspect_dead(step, candidate, &victims);
}

static bool names_rank_by_pid(const struct event *event)
{
    return event->type == EVENT_KERNEL && event->process->rank >= 0;
}

static bool is_oom_kill(const struct step *step, const struct event *event)
{
    if (event->type != EVENT_KERNEL)
        return event->type == EVENT_OUT_OF_MEMORY;
    if (event->kernel.type != KERNEL_OOM_CGROUP && event->kernel.type != KERNEL_OOM_HOST)
        return false;
    return concerns_step(step, event) && !event->may_be_earlier;
}

/* The lines that say most of who it was. */
static struct list choose_lines(const struct step *step, const struct list *kills)
{
    struct list by_pid = {0};
    struct list by_host = {0};

    FOR_EACH (const struct event, event, *kills) {
        if (names_rank_by_pid(event))
            list_add(step->arena, &by_pid, event);
        if (has_name(event->process->host))
            list_add(step->arena, &by_host, event);
    }
    if (by_pid.count)
        return by_pid;
    return by_host.count ? by_host : *kills;
}

/* Slurm marks all of a node's tasks for one kill, and a container has pids of its own. */
static void suspect_killed(const struct step *step, struct candidate *candidate,
                           const struct event *line)
{
    struct list deaths = find_first_deaths(step);
    const struct ending *first = list_first(&deaths);

    if (!first && step->tasks.count == 1) {
        deaths = step->deaths;
        first = list_first(&deaths);
    }
    if (!ended_in(first, MANNER_KILL) || is_of_script(first))
        return;
    if (names_rank_by_pid(line))
        return;
    if (candidate->hosts.count && !list_holds(&candidate->hosts, first->time.host))
        return;
    suspect_nobody(candidate);
    candidate->what = WHAT;
    suspect_dead(step, candidate, &deaths);
}

static void add_reported_kills(const struct step *step, struct list *found)
{
    struct list kills = {0};

    FOR_EACH (const struct event, event, step->events)
        if (is_oom_kill(step, event))
            list_add(step->arena, &kills, event);
    if (!kills.count)
        return;

    struct list lines = choose_lines(step, &kills);
    struct candidate *candidate =
        add_events(step, found, &lines, KIND_HOST_OOM, STRENGTH_LOCAL_FAULT, WHAT);
    cite(candidate, ((const struct event *)list_first(&kills))->evidence);
    suspect_killed(step, candidate, list_first(&lines));
}

void find_out_of_memory(const struct step *step, struct list *found)
{
    add_recorded_kills(step, found);
    add_reported_kills(step, found);
}
