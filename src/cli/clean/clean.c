/*
 * nccld clean: removes old logs, a whole step at a time. running.c says which may be in use.
 *
 * Root runs this in folders that any user can write. So the listing only proposes names: each file
 * is looked at and removed through a folder that was opened by no link of a user's.
 */
#include "analysis/sources/slurm/slurm.h"
#include "cli/logs.h"
#include "cli/selection.h"
#include "nccld/fd.h"
#include "nccld/output.h"
#include "nccld/path.h"
#include "nccld/reader.h"
#include "nccld/shared_folder.h"
#include "nccld/value.h"
#include "running.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

/* One owner's files of one step, so that a file planted with a job's id cannot affect it. */
struct step_files {
    const struct target_file *files;
    size_t count;
    time_t modified;
};

struct clean {
    struct arena arena;
    int64_t older_than_s; /* -1: no limit. */
    uint64_t max_total;
    bool dry_run;
    time_t now;
    struct witnesses witnesses;

    uint64_t bytes_left, bytes_removed;
    size_t files_left, files_removed;
    size_t not_logs; /* Files with a log's name and other content. */
    size_t spared[LIVENESS_RUNNING + 1];
    bool failed;
};

static int open_by_no_link(struct span path)
{
    int folder = open("/", O_PATH | O_CLOEXEC);

    for (struct span part; folder >= 0 && path_take_part(&path, &part);) {
        char name[NAME_MAX + 1];
        int parent = folder;

        span_copy(part, name, sizeof name);
        folder = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        fd_close(&parent);
    }
    return folder;
}

/* A folder may be anyone's. A link must be the system's, or that of the ordinary user who asks. */
static int open_folder(const struct target_file *file)
{
    const struct folder_rules rules = {.user = geteuid() ? geteuid() : file->status.st_uid,
                                       .make_from = SIZE_MAX,
                                       .as_root = !geteuid()};
    struct span path = span_between(file->path, file->label);
    int folder = open_by_no_link(path);

    return folder >= 0 ? folder : shared_folder_open(path, &rules);
}

/* Whether the name itself, and no link, is still the file that was listed. */
static bool is_unchanged(int folder, const struct target_file *file)
{
    struct stat now;

    return fstatat(folder, file->label, &now, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(now.st_mode) &&
           file_id_equals(file_id_of(&now), file_id_of(&file->status)) &&
           now.st_size == file->status.st_size;
}

/* In a sticky folder a user cannot remove what is another's. */
static bool may_remove(int folder, const struct target_file *file)
{
    struct stat status;
    uid_t self = geteuid();

    if (!self || file->status.st_uid == self)
        return true;
    if (fstat(folder, &status) != 0)
        return false;
    return !(status.st_mode & S_ISVTX) || status.st_uid == self;
}

static int open_file(int folder, const struct target_file *file)
{
    return openat(folder, file->label, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static bool holds_log(struct clean *clean, int folder, const struct target_file *file)
{
    int fd = open_file(folder, file);
    bool is_log = file_id_equals(file_id_of_fd(fd), file_id_of(&file->status)) &&
                  reader_is_log_of(fd, file->name.host);

    fd_close(&fd);
    clean->not_logs += !is_log;
    return is_log;
}

/* It takes the file's status anew, through the folder. */
static bool is_removable_log(struct clean *clean, int folder, struct target_file *file)
{
    if (fstatat(folder, file->label, &file->status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    if (!S_ISREG(file->status.st_mode) || !may_remove(folder, file))
        return false;
    return holds_log(clean, folder, file);
}

/* Drops the files that are not ours to remove. */
static void vet(struct clean *clean, struct target *target)
{
    struct span refused = SPAN("");

    for (size_t i = 0; i < target->count; i++) {
        struct target_file *file = &target->files[i];
        struct span path = span_between(file->path, file->label);
        int folder = open_folder(file);

        if (folder < 0 && !span_equals(path, refused)) {
            complain("passing over files in %.*s: %s", SPAN_ARGS(path), error_text(errno));
            refused = path;
        }
        if (folder < 0 || !is_removable_log(clean, folder, file))
            file->path = NULL;
        fd_close(&folder);
    }
    target_remove_dropped(target);
}

/* A user can date a file in the future, but cannot set its ctime. */
static time_t modified_at(const struct target_file *file, time_t now)
{
    return file->status.st_mtime > now ? file->status.st_ctime : file->status.st_mtime;
}

static int by_owner(const struct target_file *left, const struct target_file *right)
{
    int order = compare_numbers(left->status.st_uid, right->status.st_uid);

    if (!order)
        order = log_name_compare(&left->name, &right->name);
    return order ? order : strcmp(left->path, right->path);
}

static struct sort_key oldest_first(const void *item)
{
    const struct step_files *step = item;

    return SORT_KEY(step->modified, step->files->name.job, step->files->name.step);
}

static struct list group_steps(struct clean *clean, struct target *target)
{
    struct list steps = {0};

    target_sort(target, 0, by_owner);
    for (size_t first = 0; first < target->count;) {
        struct step_files step = {&target->files[first],
                                  target_count_alike(target, first, target_same_step), 0};

        for (size_t i = 0; i < step.count; i++) {
            step.modified = MAX(step.modified, modified_at(&step.files[i], clean->now));
            /* Were holes to count, a user's empty terabyte would push out everyone's logs. */
            clean->bytes_left += target_bytes_on_disk(&step.files[i]);
        }
        LIST_ADD_COPY(&clean->arena, &steps, step);
        first += step.count;
    }
    clean->files_left = target->count;
    list_sort_by(&steps, oldest_first);
    return steps;
}

static enum liveness judge_file(struct clean *clean, const struct target_file *file)
{
    int folder = open_folder(file);
    int fd = open_file(folder, file);
    enum liveness liveness = folder >= 0 && !is_unchanged(folder, file)
                                 ? LIVENESS_RUNNING
                                 : judge_log(&clean->witnesses, &file->name, fd);

    fd_close(&fd);
    fd_close(&folder);
    return liveness;
}

static enum liveness judge_step(struct clean *clean, const struct step_files *step)
{
    enum liveness liveness = LIVENESS_FINISHED;

    if (spool_is_held(&clean->witnesses, step->files->status.st_uid, &step->files->name))
        return LIVENESS_RUNNING;
    for (size_t i = 0; i < step->count && liveness == LIVENESS_FINISHED; i++) {
        const struct target_file *file = &step->files[i];
        bool has_live_file = false;

        /* A collector may have taken the live file of a quiet step. Then a part must tell. */
        for (size_t other = i; other-- > 0 && target_same_log(file, &step->files[other]);)
            has_live_file |= step->files[other].name.part == LOG_PART_LIVE;
        if (!file->name.compressed && !has_live_file)
            liveness = judge_file(clean, file);
    }
    return liveness;
}

static void remove_file(struct clean *clean, const struct target_file *file)
{
    int folder = open_folder(file);

    if (folder < 0 || !is_unchanged(folder, file)) {
        fd_close(&folder);
        return;
    }
    if (clean->dry_run || unlinkat(folder, file->label, 0) == 0) {
        print_text_line("%s %s", clean->dry_run ? "would remove" : "removed", file->path);
        clean->files_left--;
        clean->files_removed++;
        clean->bytes_left -= target_bytes_on_disk(file);
        clean->bytes_removed += target_bytes_on_disk(file);
    } else if (errno != ENOENT) {
        complain("cannot remove %s: %s", file->path, strerror(errno));
        clean->failed = true;
    }
    fd_close(&folder);
}

static void sweep(struct clean *clean, struct target *target)
{
    struct list steps = group_steps(clean, target);

    FOR_EACH (const struct step_files, step, steps) {
        bool too_old =
            clean->older_than_s >= 0 && clean->now - step->modified >= clean->older_than_s;

        if (!too_old && clean->bytes_left <= clean->max_total)
            break;

        enum liveness liveness = judge_step(clean, step);
        clean->spared[liveness]++;
        for (size_t file = 0; file < step->count && liveness == LIVENESS_FINISHED; file++)
            remove_file(clean, &step->files[file]);
    }
}

static void report(const struct clean *clean, const char *dir)
{
    size_t running = clean->spared[LIVENESS_RUNNING];
    size_t unknown = clean->spared[LIVENESS_UNKNOWN];

    print_text_line("%zu file%s (%s) %s, %zu (%s) left in %s", clean->files_removed,
                    plural(clean->files_removed), SIZE_TEXT(clean->bytes_removed),
                    clean->dry_run ? "to remove" : "removed", clean->files_left,
                    SIZE_TEXT(clean->bytes_left), dir);
    if (clean->not_logs)
        printf("kept %zu file%s named like logs, with other content\n", clean->not_logs,
               plural(clean->not_logs));
    if (running)
        printf("kept %zu running step%s\n", running, plural(running));
    if (unknown)
        complain("kept %zu step%s with no end record, since Slurm did not say what is running (%s)",
                 unknown, plural(unknown), span_of(slurm_controller_problem()).data);
}

static int run(const struct command *command, int argc, char **argv)
{
    struct site site;
    struct clean clean = {.older_than_s = -1,
                          .max_total = UINT64_MAX,
                          .now = time(NULL),
                          .witnesses = {.site = &site}};
    const char *dir_option = NULL;
    const char *older_than = NULL;
    const char *max_total = NULL;
    const struct command_option options[] = {
        OPTION_DIR(&dir_option),
        {"older-than", 0, "TIME", "remove steps that wrote nothing for so long", &older_than, NULL},
        {"max-total", 0, "SIZE", "remove the oldest steps until the rest fit", &max_total, NULL},
        {"dry-run", 'n', NULL, "only say what would be removed", NULL, &clean.dry_run},
    };
    struct target target = {0};

    command_parse(command, argc, argv, options, COUNT_OF(options));
    if (!older_than && !max_total)
        command_refuse(command, "which logs? Give --older-than, --max-total or both");
    if (older_than && !duration_parse(span_of(older_than), 0, &clean.older_than_s))
        command_refuse(command, "--older-than '%s' is not " DURATION_FORMS, older_than);
    /* To the plugin's max-size, 0 is no limit. Here it would remove everything. */
    if (max_total && (!value_parse_size(span_of(max_total), &clean.max_total) || !clean.max_total))
        command_refuse(command, "--max-total '%s' is not a size above 0, such as 500M or 20G",
                       max_total);

    const char *dir = logs_absolute_dir(&clean.arena, dir_option);
    site_load(&site);
    if (!target_list(&target, dir))
        command_fail("%s", target.problem);
    if (!target.count)
        logs_point_below(dir);
    vet(&clean, &target);
    sweep(&clean, &target);
    report(&clean, dir);
    return clean.failed ? EXIT_TROUBLE : EXIT_SUCCESS;
}

const struct command clean_command = {
    .name = "clean",
    .summary = "remove old logs",
    .description = "Removes logs, a whole step at a time. It removes only regular files that are\n"
                   "named HOST.JOB.STEP.out, or are their parts, and begin as a log does. It\n"
                   "spares a running step, and follows no user's link.\n",
    .examples = "  nccld clean --older-than 7d --dry-run\n"
                "  nccld clean --older-than 30d --max-total 200G --dir /shared/nccl\n",
    .run = run,
};
