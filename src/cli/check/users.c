/* The checks of what users will notice, and of what keeps their jobs from being captured. */
#include "check.h"

#include "nccld/environment.h"

#include <string.h>
#include <unistd.h>

#define APPTAINER_CONF "/etc/apptainer/apptainer.conf"

static void check_mode(struct checks *checks, const struct settings *settings)
{
    if (settings->nccl_conf)
        ADD_OK(checks,
               "nccl-conf is on, so users keep their own logging; NCCL before 2.23 is mostly "
               "not captured");
    else
        ADD_OK(checks, "nccl-conf is off, so any NCCL is captured, but scripts see our NCCL_DEBUG");
}

static void check_task_prolog(struct checks *checks, const struct site *site)
{
    static const char *const assignments[] = {VARIABLE_DEBUG "=", VARIABLE_DEBUG_FILE "=",
                                              VARIABLE_CONF_FILE "="};
    const char *path = site->task_prolog;

    for (size_t i = 0; i < COUNT_OF(assignments); i++) {
        if (!file_has_line_with(checks->arena, path, "export ", assignments[i]))
            continue;
        ADD_WARNING(checks, "the TaskProlog %s sets %.*s, which overrules the plugin", path,
                    (int)strlen(assignments[i]) - 1, assignments[i]);
        check_fix(checks, "remove that line, and put the site's NCCL settings in /etc/nccl.conf");
    }
}

static void check_yama(struct checks *checks)
{
    struct span scope = read_small_file(checks->arena, "/proc/sys/kernel/yama/ptrace_scope", 1);

    if (scope.size && scope.data[0] != '0')
        ADD_OK(checks, "Yama restricts ptrace, so with `program > file` the NCCL lines that a user "
                       "asked for go to the task's stdout; `>>` and pipes get them");
}

static void check_apptainer(struct checks *checks, const char *spool)
{
    if (access(APPTAINER_CONF, F_OK) != 0 ||
        file_has_line_with(checks->arena, APPTAINER_CONF, "bind path", spool))
        return;
    if (strcmp(spool, DEFAULT_SPOOL_DIR) != 0) {
        ADD_WARNING(checks, "Apptainer hides %s, so its jobs are not captured", spool);
        check_fix(checks, "remove spool-dir from plugstack.conf");
    }
}

void check_users(struct checks *checks, const struct site *site)
{
    checks->topic = "users";
    if (!site->settings.enabled)
        return;
    check_mode(checks, &site->settings);
    check_task_prolog(checks, site);
    check_yama(checks);
    check_apptainer(checks, site->settings.spool_dir);
}
