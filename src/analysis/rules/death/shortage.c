/*
 * What had the step run out of? When something fails, its node records the step's OOM kills and
 * refused forks, and which file systems are full. That confirms what a program says, and says what
 * a signal cannot. A shortage that goes with no error is a note, since the job may have lived with
 * it.
 */
#include "reasons.h"

#include <signal.h>

void advise_on_signal(const struct step *step, struct candidate *candidate,
                      const struct ending *death)
{
    const struct host *host = death->time.host;

    bool was_cleared = death->manner == MANNER_KILL && clear_oom_killer(step, candidate, host);

    if (was_cleared && candidate->kind == KIND_TASK_FAILED)
        candidate->next = FIND_THE_KILLER;
    if (died_of(death, SIGUSR1) || died_of(death, SIGUSR2))
        candidate->next = "the program has no handler for that signal: see who sends it, as "
                          "`sbatch --signal` does before the time limit";
    if (!died_of(death, SIGBUS))
        return;
    candidate->class = CLASS_UNKNOWN;
    candidate->next = "SIGBUS means that mapped memory had nothing behind it: check `df /dev/shm` "
                      "inside the step, and whether a mapped file was replaced or its mount failed";
    if (!host->resources.shortages[SHORTAGE_SHM].what)
        return;
    candidate->kind = KIND_SHM_FAILED;
    candidate->class = kinds[KIND_SHM_FAILED].class;
    candidate->inconclusive = candidate->last_resort = false;
}

/* The first host that had it, of the candidate's suspects if it has any. */
static const struct host *find_short_host(const struct step *step, const struct list *suspects,
                                          enum shortage_id id)
{
    const struct list *hosts = suspects->count ? suspects : &step->hosts;

    FOR_EACH (const struct host, host, *hosts)
        if (host->resources.shortages[id].what)
            return host;
    return NULL;
}

/* False if no error is of that kind. An OOM kill has been told by now. */
static bool add_to_errors(const struct step *step, struct list *found, enum shortage_id id,
                          enum kind kind)
{
    bool has_error = false;

    FOR_EACH (struct candidate, candidate, *found) {
        const struct host *host = find_short_host(step, &candidate->hosts, id);

        if (candidate->kind != kind || candidate->severity != SEVERITY_ERROR)
            continue;
        if (!host)
            continue;
        has_error = true;
        if (id == SHORTAGE_MEMORY)
            continue;
        candidate->what = SAY(step, "%s; %s", candidate->what, host->resources.shortages[id].what);
        cite(candidate, host->resources.shortages[id].evidence);
    }
    return has_error;
}

static void note_shortage(const struct step *step, struct list *found, enum shortage_id id,
                          enum kind kind)
{
    struct list hosts = {0};

    FOR_EACH (const struct host, host, step->hosts)
        if (host->resources.shortages[id].what)
            list_add(step->arena, &hosts, host);
    if (!hosts.count)
        return;

    const struct host *first = list_first(&hosts);
    const struct shortage *shortage = &first->resources.shortages[id];
    cite(add_note(step, found, kind, SAY(step, "%s%s", shortage->what, say_where(step, &hosts))),
         shortage->evidence);
}

void find_shortage(const struct step *step, struct list *found)
{
    static const enum kind kind_of[SHORTAGE_COUNT] = {
        [SHORTAGE_MEMORY] = KIND_HOST_OOM,   [SHORTAGE_PIDS] = KIND_RESOURCE_LIMIT,
        [SHORTAGE_SHM] = KIND_SHM_FAILED,    [SHORTAGE_CWD] = KIND_STORAGE_ERROR,
        [SHORTAGE_TMP] = KIND_STORAGE_ERROR,
    };

    for (enum shortage_id id = 0; id < SHORTAGE_COUNT; id++)
        if (!add_to_errors(step, found, id, kind_of[id]))
            note_shortage(step, found, id, kind_of[id]);
}
