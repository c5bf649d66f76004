/*
 * Gives the suspects as a host list for `sbatch --exclude`. Most users may not read others' logs,
 * so their own report would find next to nothing. The timer therefore publishes root's list, which
 * holds host names and nothing else, and it is added to theirs.
 */
#include "period.h"

#include "analysis/sources/slurm/slurm.h"
#include "nccld/fd.h"
#include "nccld/host_set.h"
#include "nccld/output.h"

#include <fcntl.h>
#include <unistd.h>

/* packaging/systemd/nccld-report.service writes it. */
#define PUBLISHED_PATH "/var/lib/nccld/suspects"
#define PUBLISHED_SIZE_LIMIT (1024 * 1024)
/* By then every job that it was made from has left the period. */
#define PUBLISHED_AGE_LIMIT_MS (7 * DAY_MS)

/* NULL, or why they were not added. */
static const char *add_published(const struct period *period, struct host_set *suspects)
{
    struct buffer list = {0};
    struct stat status;

    if (!period->is_whole_week)
        return "goes with none of --dir, --since and --user";
    if (stat(PUBLISHED_PATH, &status) != 0)
        return "is missing: an administrator can enable nccld-report.timer";
    /* The timer must not carry its own suspects over for ever. */
    if (status.st_uid == geteuid())
        return "is your own";
    if (status.st_mtime * SECOND_MS < period->now_ms - PUBLISHED_AGE_LIMIT_MS)
        return "is over a week old";
    if (!fd_read_file(AT_FDCWD, PUBLISHED_PATH, PUBLISHED_SIZE_LIMIT, &list))
        return "cannot be read";
    if (host_set_add_list(suspects, span_of(arena_take(&suspects->arena, &list))))
        return "is no host list";
    return NULL;
}

static void find_all_suspects(const struct period *period, struct host_set *suspects)
{
    FOR_EACH (const struct period_host, host, period->hosts)
        if (host->suspicion == SUSPICION_SUSPECT)
            host_set_add(suspects, span_of(host->name));
    if (!period->has_closed_logs)
        return;

    const char *problem = add_published(period, suspects);
    if (problem)
        complain("so suspects may be missing. The list for everyone, " PUBLISHED_PATH ", %s",
                 problem);
    else
        complain("added the suspects in " PUBLISHED_PATH ", which are from everyone's jobs");
}

/* sbatch refuses the whole list for one name that Slurm does not know, and a log can hold any. */
const char *list_suspects(struct period *period)
{
    const char *const sinfo[] = {"sinfo", "--noheader", "--all", "--format=%N", NULL};
    struct host_set suspects = {0};
    struct host_set nodes = {0};
    struct list kept = {0};

    find_all_suspects(period, &suspects);
    if (suspects.names.count)
        host_set_add_list(&nodes, span_of(slurm_ask(&period->arena, sinfo)));
    FOR_EACH (const char, name, suspects.names)
        if (!nodes.names.count || host_set_has(&nodes, span_of(name)))
            list_add(&period->arena, &kept, name);
        else
            complain("leaving out the suspect %s, since Slurm has no such node", name);
    return fold_host_names(&period->arena, &kept);
}
