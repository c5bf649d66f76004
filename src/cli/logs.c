/* Where the logs are, and what to say when they are not what they should be. */
#include "logs.h"

#include "analysis/sources/slurm/slurm.h"
#include "nccld/output.h"
#include "nccld/path.h"
#include "nccld/settings.h"
#include "site.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *logs_dir(const char *option)
{
    static struct settings settings;
    static struct site site;
    struct span variable = span_trim(span_of(getenv("SNCCLD_OUT_DIR")));
    struct buffer problem = {0};

    /* An empty one is most likely a script's unset variable. */
    if (option && !option[0])
        command_fail("--dir is empty");
    if (option)
        return option;
    if (variable.size) {
        if (settings_set(&settings, SETTING_OUT_DIR, ORIGIN_VARIABLE, variable, &problem))
            return settings.out_dir;
        complain("%s", buffer_text(&problem));
    }

    site_load(&site);
    if (site.slurm_conf[0] || span_of(getenv("SLURM_CONF")).size)
        return site.settings.out_dir;
    /* A configless login node has no slurm.conf: Slurm's commands fetch it each time. */
    struct span dir = slurm_ask_out_dir(&site.arena);
    if (dir.size)
        settings_set(&site.settings, SETTING_OUT_DIR, ORIGIN_PLUGSTACK, dir, &problem);
    return site.settings.out_dir;
}

/* Finding the site's folder may take a question to Slurm, which named files do not need. */
const char *logs_dir_for(struct operands operands, const char *option)
{
    struct target_job job;

    for (size_t i = 0; i < operands.count; i++)
        if (option || target_parse_job(span_of(operands.words[i]), &job))
            return logs_dir(option);
    return ".";
}

const char *logs_absolute_dir(struct arena *arena, const char *option)
{
    const char *dir = logs_dir(option);
    char here[PATH_MAX];
    struct buffer path = {0};

    if (dir[0] == '/' || !getcwd(here, sizeof here))
        return dir;
    path_escape(span_of(here), &path);
    buffer_printf(&path, "/%s", dir);
    return arena_take(arena, &path);
}

/* Anyone can put a file with a job's name in a shared folder, and job ids are reused. */
static void warn_of_owners(const struct target *target)
{
    const struct target_file *first = NULL;
    bool warned = false;

    for (size_t i = 0; i < target->count && target->files[i].ours; i++) {
        const struct target_file *file = &target->files[i];

        if (!first || file->name.job != first->name.job) {
            first = file;
            warned = false;
        } else if (!warned && file->status.st_uid != first->status.st_uid) {
            complain("the files of job %u have different owners, so some may not be the job's: %s "
                     "is uid %u's, and %s is uid %u's",
                     file->name.job, first->label, first->status.st_uid, file->label,
                     file->status.st_uid);
            warned = true;
        }
    }
}

static void warn_of_files(const struct target *target)
{
    warn_of_owners(target);
    if (target->closed_jobs)
        complain("left out %zu job%s whose logs you may not read", target->closed_jobs,
                 plural(target->closed_jobs));
    if (target->closed_folders)
        complain("left out %zu folder%s that you may not read", target->closed_folders,
                 plural(target->closed_folders));
}

struct operands logs_operands(const struct command *command, struct operands operands)
{
    static char dash[] = "-";
    static char *standard_input[] = {dash};
    struct stat status;

    if (operands.count)
        return operands;
    if (fstat(STDIN_FILENO, &status) != 0 || !(S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode)))
        command_refuse(command, "which logs? Give a job, files, a directory or -");
    return (struct operands){standard_input, 1};
}

void logs_point_below(const char *dir)
{
    const char *slash = span_ends_with(span_of(dir), SPAN("/")) ? "" : "/";
    struct target target = {0};

    for (const char *const *layout = WORDS("%u", "%u/%j"); *layout && !target.count; layout++) {
        const char *below = arena_printf(&target.arena, "%s%s%s", dir, slash, *layout);

        if (target_list(&target, below) && target.count)
            complain("folders below %s have logs: give --dir '%s'", dir, below);
    }
    target_free(&target);
}

/* For JOB.STEP: names the steps of that job that do have logs, if there are any. */
static bool point_to_other_steps(const char *word, const char *dir)
{
    const size_t most_named = 10;
    struct target target = {0};
    const char *job = arena_text(&target.arena, span_first(span_of(word), strcspn(word, ".")));
    struct buffer steps = {0};
    size_t count = 0;

    if (strchr(word, '.'))
        target_add_word(&target, job, dir);
    target_settle(&target);
    /* Of an array, the first task stands for all. */
    for (size_t i = 0; i < target.count && count <= most_named;
         i += target_count_alike(&target, i, target_same_step)) {
        const struct target_file *file = &target.files[i];

        if (!file->ours || file->name.job != target.files->name.job)
            break;
        buffer_printf(&steps, "%s%s", i ? ", " : "",
                      count++ < most_named ? LOG_STEP_TEXT(file->name.step) : "...");
    }
    if (count)
        complain("job %s has logs there of step%s %s", job, plural(count), buffer_text(&steps));
    return count > 0;
}

static void add_word(struct target *target, const char *word, const char *dir,
                     struct analysis *analysis)
{
    size_t first = target->count;
    bool found = target_add_word(target, word, dir);
    bool is_whole_job = found ? target->files[first].origin == TARGET_JOB
                              : target->missing_job && !strchr(word, '.');

    if (analysis && is_whole_job)
        found |= analysis_name_job(analysis, word);
    if (found)
        return;
    if (!target->missing_job)
        command_fail("%s", target->problem);

    complain("%s", target->problem);
    if (!point_to_other_steps(word, dir))
        logs_point_below(dir);
    command_fail(
        "if they are elsewhere, give --dir; if they are on the job's own nodes, fetch them "
        "with: nccld gather %s -o DIR",
        word);
}

void logs_find(struct operands operands, const char *dir_option, struct target *target,
               struct analysis *analysis)
{
    const char *dir = logs_dir_for(operands, dir_option);

    for (size_t i = 0; i < operands.count; i++)
        add_word(target, operands.words[i], dir, analysis);
    target_settle(target);
    warn_of_files(target);
    if (!target->count && target->closed_jobs)
        exit(EXIT_TROUBLE);
}

void logs_list(const char *dir, int64_t since_ms, struct target *target)
{
    if (!target_list(target, dir))
        command_fail("%s", target->problem);
    if (!target->count && !target->closed_folders) {
        complain("no logs in %s. If they are elsewhere, give --dir; if they are on the nodes, see "
                 "'nccld gather --help'",
                 dir);
        logs_point_below(dir);
    }
    target_drop_older(target, since_ms);
    target_drop_closed(target);
    warn_of_files(target);
}

void logs_complain_empty(const struct target *target)
{
    const char *hint = "NCCL logs only where NCCL_DEBUG is set, as by srun --nccld-enabled=1";

    if (target->count != 1)
        complain("no NCCL line in these %zu files. %s", target->count, hint);
    else if (strcmp(target->files[0].path, "-") == 0)
        complain("no NCCL line in standard input. %s", hint);
    else
        complain("no NCCL line in %s. %s", target->files[0].path, hint);
}
