/* Lists the files in folders that anyone can write. It opens none of them. */
#include "listing.h"

#include "nccld/array.h"
#include "nccld/containers.h"
#include "nccld/fd.h"
#include "nccld/output.h"
#include "nccld/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A directory with no log of ours is searched this deep, for layouts such as %u/%j/%h. */
#define DEEPEST_SEARCH 3

/* Which of a folder's regular files to take. */
struct wanted {
    bool any_name;
    int64_t first_job, last_job;
    int64_t step;               /* -1: any. */
    const struct log_name *log; /* NULL: any. */
};

static const struct wanted all_of_ours = {.last_job = UINT32_MAX, .step = -1};

struct target_file *target_add(struct target *target, const char *path, const struct stat *status)
{
    target->files = must(array_grow(target->files, target->count, sizeof *target->files));

    struct target_file *file = &target->files[target->count++];
    file->path = arena_string(&target->arena, path);

    const char *last = path_last_name(file->path);
    file->ours = log_name_parse(span_of(last), &file->name);
    file->label = file->ours ? last : file->path;
    file->status = *status;
    file->job = -1;
    return file;
}

bool target_fail(struct target *target, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    target->problem = arena_vprintf(&target->arena, format, arguments);
    va_end(arguments);
    return false;
}

static bool is_wanted(const char *text, const struct wanted *wanted)
{
    struct log_name name;

    if (wanted->any_name)
        return text[0] != '.';
    if (!log_name_parse(span_of(text), &name))
        return false;
    if (wanted->log)
        return log_name_compare(wanted->log, &name) == 0;
    if (name.job < wanted->first_job || name.job > wanted->last_job)
        return false;
    return wanted->step < 0 || wanted->step == name.step;
}

/* Anyone may leave a FIFO in a shared folder, or a link to a file that only we can read. */
static bool stat_regular_file(DIR *entries, const char *name, struct stat *status)
{
    if (fstatat(dirfd(entries), name, status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;

    uid_t owner = status->st_uid;
    if (S_ISLNK(status->st_mode) && fstatat(dirfd(entries), name, status, 0) != 0)
        return false;
    if (!S_ISREG(status->st_mode))
        return false;
    return owner == status->st_uid || owner == 0 || owner == geteuid();
}

/* False, with errno, if the folder cannot be opened. */
static bool add_folder(struct target *target, const char *folder, const struct wanted *wanted)
{
    const char *slash = span_ends_with(span_of(folder), SPAN("/")) ? "" : "/";
    DIR *entries = opendir(folder);
    char path[PATH_MAX + NAME_MAX + 2];
    struct stat status;

    if (!entries)
        return false;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (!is_wanted(entry->d_name, wanted) ||
            !stat_regular_file(entries, entry->d_name, &status))
            continue;
        snprintf(path, sizeof path, "%s%s%s", folder, slash, entry->d_name);
        target_add(target, path, &status)->origin = TARGET_FOLDER;
    }
    closedir(entries);
    return true;
}

/* glob gives its callback no context. */
static size_t folders_closed_to_glob;

static int count_closed_folder(const char *path, int number)
{
    (void)path;
    folders_closed_to_glob += number == EACCES;
    return 0;
}

struct list find_paths(struct arena *arena, const char *pattern, int flags)
{
    struct list paths = {0};
    glob_t found = {0};

    if (glob(pattern, flags, count_closed_folder, &found) == GLOB_NOSPACE)
        must(NULL);
    for (size_t i = 0; i < found.gl_pathc; i++)
        list_add(arena, &paths, arena_string(arena, found.gl_pathv[i]));
    globfree(&found);
    return paths;
}

/* Of the folders that a wildcard stands for, some are other users' and closed to us. */
static bool add_folders(struct target *target, const char *pattern, const struct wanted *wanted)
{
    size_t closed_before = folders_closed_to_glob;
    struct list folders = find_paths(&target->arena, pattern, GLOB_ONLYDIR);

    target->closed_folders += folders_closed_to_glob - closed_before;
    FOR_EACH (const char, folder, folders) {
        if (add_folder(target, folder, wanted))
            continue;
        if (glob_pattern_p(pattern, true))
            target->closed_folders += errno == EACCES;
        else if (errno != ENOENT)
            return target_fail(target, "%s: %s", folder, strerror(errno));
    }
    return true;
}

const char *escape_for_glob(struct arena *arena, const char *text)
{
    struct buffer pattern = {0};

    for (; *text; text++)
        buffer_printf(&pattern, "%s%c", strchr("*?[\\", *text) ? "\\" : "", *text);
    return arena_take(arena, &pattern);
}

const char *out_dir_pattern(struct arena *arena, const char *dir)
{
    static const struct placeholder anything[] = {{'h', "*"}, {'j', "*"}, {'s', "*"}, {'u', "*"}};
    struct buffer pattern = {0};

    path_expand(span_of(escape_for_glob(arena, dir)), anything, COUNT_OF(anything), &pattern);
    return arena_take(arena, &pattern);
}

/* Our files come first, and the others keep their order. */
static int compare_ours(const struct target_file *left, const struct target_file *right)
{

    if (!left->ours || !right->ours)
        return compare_numbers(right->ours, left->ours);

    int order = log_name_compare(&left->name, &right->name);
    if (order)
        return order;
    if (left->name.part != right->name.part)
        return left->name.part < right->name.part ? -1 : 1;
    return strcmp(left->path, right->path);
}

static int compare_paths(const struct target_file *left, const struct target_file *right)
{
    return strverscmp(left->path, right->path);
}

static int compare_stably(const void *left, const void *right, void *context)
{
    target_order **compare = context;
    int order = (*compare)(left, right);

    return order ? order
                 : compare_numbers(((const struct target_file *)left)->position,
                                   ((const struct target_file *)right)->position);
}

void target_sort(struct target *target, size_t first, target_order *compare)
{
    for (size_t i = first; i < target->count; i++)
        target->files[i].position = (int64_t)i;
    if (target->count > first)
        qsort_r(target->files + first, target->count - first, sizeof *target->files, compare_stably,
                &compare);
}

bool list_jobs(struct target *target, const char *dir, int64_t first_job, int64_t last_job,
               int64_t step)
{
    const struct wanted wanted = {.first_job = first_job, .last_job = last_job, .step = step};
    const size_t first = target->count;
    bool added = add_folders(target, out_dir_pattern(&target->arena, dir), &wanted);
    target_sort(target, first, compare_ours);
    return added;
}

bool target_list(struct target *target, const char *dir)
{
    return list_jobs(target, dir, 0, UINT32_MAX, -1);
}

/* Our logs if it has any, since the job's output beside them would repeat their lines. */
bool list_directory(struct target *target, const char *path)
{
    const size_t first = target->count;
    const char *pattern = escape_for_glob(&target->arena, path);

    if (!add_folder(target, path, &all_of_ours))
        return target_fail(target, "%s: %s", path, strerror(errno));
    for (int depth = 0; target->count == first && depth < DEEPEST_SEARCH; depth++) {
        pattern = arena_printf(&target->arena, "%s/*", pattern);
        add_folders(target, pattern, &all_of_ours);
    }
    if (target->count == first) {
        add_folder(target, path, &(struct wanted){.any_name = true});
        target_sort(target, first, compare_paths);
    }
    return target->count > first || target_fail(target, "%s holds no files", path);
}

/* The same file named twice, or its compressed copy beside it. */
static bool repeats(const struct target_file *file, const struct target_file *previous)
{
    if (!target_same_log(file, previous) || file->name.part != previous->name.part)
        return false;
    if (file_id_equals(file_id_of(&file->status), file_id_of(&previous->status)))
        return true;
    return file->name.compressed && span_starts_with(span_of(file->path), span_of(previous->path));
}

void put_in_order(struct target *target)
{
    struct target_file *files = target->files;
    size_t kept = 0;

    target_sort(target, 0, compare_ours);
    for (size_t i = 0; i < target->count; i++)
        if (!kept || !repeats(&files[i], &files[kept - 1]))
            files[kept++] = files[i];
    target->count = kept;
}

bool target_list_log(struct target *target, const struct target_file *file)
{
    const char *folder = arena_text(&target->arena, span_between(file->path, file->label));
    bool added = add_folder(target, folder[0] ? folder : ".", &(struct wanted){.log = &file->name});

    put_in_order(target);
    return added;
}

void target_free(struct target *target)
{
    free(target->files);
    arena_free(&target->arena);
    *target = (struct target){0};
}
