/*
 * From a command's words to files. A log's name holds only Slurm's own number for its job, so the
 * tasks of an array, and the components of a heterogeneous job, are found by their first records.
 */
#include "listing.h"

#include "fields.h"
#include "nccld/reader.h"
#include "nccld/record.h"
#include "pattern.h"

#include <errno.h>
#include <pwd.h>
#include <sys/param.h>
#include <unistd.h>

#define HEAD_SIZE (64 * 1024)

bool target_parse_job(struct span text, struct target_job *job)
{
    uint64_t id;
    uint32_t step;
    struct parts parts;

    text = span_trim(text);
    if (!span_take_number(&text, &id) || id > UINT32_MAX)
        return false;
    pattern_takes("^(?:_(?<task>\\d{1,9})|\\+(?<offset>\\d{1,9}))?", &text, &parts);
    *job = (struct target_job){(int64_t)id, part_number(&parts, "task", -1),
                               part_number(&parts, "offset", -1), -1};
    if (!text.size)
        return true;
    if (!span_take_prefix(&text, SPAN(".")) || !log_step_parse(text, &step))
        return false;
    job->step = step;
    return true;
}

struct reader *target_open_head(const struct target_file *file)
{
    const struct reader_options options = {
        .buffer_size = 2048, .limit = HEAD_SIZE, .listed = &file->status};

    return S_ISREG(file->status.st_mode) ? reader_open(file->path, &options) : NULL;
}

struct span target_read_step_record(const struct target_file *file)
{
    static char fields[RECORD_LIMIT];
    struct reader *reader = target_open_head(file);
    struct reader_entry entry;

    fields[0] = '\0';
    if (reader && reader_next(reader, &entry) && span_equals(entry.kind, SPAN("step")))
        span_copy(span_first(entry.fields, sizeof fields - 1), fields, sizeof fields);
    reader_close(reader);
    return span_of(fields);
}

static void drop(struct target_file *files, size_t count)
{
    for (size_t i = 0; i < count; i++)
        files[i].path = NULL;
}

void target_remove_dropped(struct target *target)
{
    size_t kept = 0;

    for (size_t i = 0; i < target->count; i++)
        if (target->files[i].path)
            target->files[kept++] = target->files[i];
    target->count = kept;
}

static bool have_one_id_and_owner(const struct target_file *left, const struct target_file *right)
{
    if (!left->ours || !right->ours)
        return false;
    return left->name.job == right->name.job && left->status.st_uid == right->status.st_uid;
}

static bool may_read(const struct target_file *file)
{
    mode_t needed = file->status.st_uid == geteuid() ? S_IRUSR : S_IROTH;

    if (file->status.st_mode & needed)
        return true;
    return access(file->path, R_OK) == 0 || errno != EACCES;
}

static bool may_read_any(const struct target_file *files, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (may_read(&files[i]))
            return true;
    return false;
}

static bool is_member(struct span fields, const struct target_job *job)
{
    bool is_of_array = field_number(fields, "array_job") == job->job;
    bool is_component = field_number(fields, "het_job") == job->job;

    if (job->array_task >= 0)
        return is_of_array && field_number(fields, "array_task") == job->array_task;
    if (job->het_offset >= 0)
        return is_component && field_number(fields, "het_offset") == job->het_offset;
    return is_of_array || is_component;
}

/*
 * Whether a job's files are of the array or heterogeneous job, or of the one member, that was
 * named. One `step` record speaks for all. With none, a component's own id is its leader's plus N.
 */
static bool are_members(const struct target_file *files, size_t count, const struct target_job *job)
{
    for (size_t i = 0; i < count; i++) {
        struct span fields = target_read_step_record(&files[i]);

        if (fields.size)
            return is_member(fields, job);
        /* Only a log that is still empty leaves the answer to the next. */
        if (files[i].status.st_size)
            break;
    }
    return job->het_offset >= 0 && files->name.job == job->job + job->het_offset;
}

/* Keeps, of the files from `first` on, the members' that have that owner, or any if it is -1. */
static void keep_members(struct target *target, size_t first, const struct target_job *job,
                         int64_t owner)
{
    for (size_t count; first < target->count; first += count) {
        struct target_file *files = &target->files[first];
        bool is_anothers = owner >= 0 && files->status.st_uid != owner;

        count = target_count_alike(target, first, have_one_id_and_owner);
        if (is_anothers || !are_members(files, count, job))
            drop(files, count);
    }
    target_remove_dropped(target);
}

/* Other jobs' logs are opened only if the id may be an array's or a heterogeneous job's. */
static bool add_job(struct target *target, const struct target_job *job, const char *dir)
{
    const size_t first = target->count;
    bool is_one_member = job->array_task >= 0 || job->het_offset >= 0;
    int64_t owner = -1;

    if (!is_one_member && !list_jobs(target, dir, job->job, job->job, job->step))
        return false;

    const size_t others = target->count;
    if (others > first) {
        if (!are_members(&target->files[first], others - first, job))
            return true;
        owner = target->files[first].status.st_uid;
    }

    /* The other members get their ids after the one that `sbatch` printed. */
    bool added = list_jobs(target, dir, is_one_member ? 0 : job->job + 1, UINT32_MAX, job->step);
    keep_members(target, others, job, owner);
    return added;
}

/* The files from `first` on are those of the job that `word` names. */
static bool accept_job(struct target *target, size_t first, const char *word)
{
    const struct target_file *files = &target->files[first];

    for (size_t i = first; i < target->count; i++)
        target->files[i].origin = strchr(word, '.') ? TARGET_STEP : TARGET_JOB;
    if (may_read_any(files, target->count - first))
        return true;

    const struct passwd *owner = getpwuid(files->status.st_uid);
    return target_fail(target, "the logs of job %s are %s's, and you may not read them", word,
                       owner ? owner->pw_name : "another user");
}

/* False, with errno, if there is no such file. */
static bool find_path(const char *word, struct stat *status)
{
    return strcmp(word, "-") == 0 ? fstat(STDIN_FILENO, status) == 0 : stat(word, status) == 0;
}

bool target_add_word(struct target *target, const char *word, const char *dir)
{
    const size_t first = target->count;
    const size_t closed_folders = target->closed_folders;
    struct target_job job;
    struct stat status;
    bool is_job = target_parse_job(span_of(word), &job);

    target->missing_job = false;
    if (is_job && !add_job(target, &job, dir))
        return false;
    /* Other users' folders are no loss to one who asks for a job. */
    target->closed_folders = closed_folders;
    if (target->count > first)
        return accept_job(target, first, word);
    if (find_path(word, &status)) {
        if (S_ISDIR(status.st_mode))
            return list_directory(target, word);
        target_add(target, word, &status);
        return true;
    }
    if (is_job) {
        target->missing_job = true;
        return target_fail(target, "no logs of job %s in %s", word, dir);
    }
    bool is_like_job = word[0] >= '0' && word[0] <= '9' && !strchr(word, '/');
    return target_fail(target, "%s: %s%s", word, strerror(errno),
                       is_like_job ? "; nor is it a job such as 42, 42.0, 42.batch, 42_7 or 42+1"
                                   : "");
}

void target_drop_closed(struct target *target)
{
    for (size_t first = 0, count; first < target->count; first += count) {
        struct target_file *files = &target->files[first];

        count = target_count_alike(target, first, have_one_id_and_owner);
        if (files->origin != TARGET_FILE && !may_read_any(files, count)) {
            drop(files, count);
            target->closed_jobs++;
        }
    }
    target_remove_dropped(target);
}

void target_drop_older(struct target *target, int64_t since_ms)
{
    for (size_t first = 0, count; first < target->count; first += count) {
        struct target_file *files = &target->files[first];

        if (!files->ours)
            break;
        count = target_count_alike(target, first, target_same_step);
        /* A dead node's log may be older than the others, and is needed all the more. */
        if (target_newest(files, count)->status.st_mtime < since_ms / 1000)
            drop(files, count);
    }
    target_remove_dropped(target);
}

void target_settle(struct target *target)
{
    put_in_order(target);
    target_drop_closed(target);
}

size_t target_count_alike(const struct target *target, size_t first, target_likeness *are_alike)
{
    size_t end = first + 1;

    while (end < target->count && are_alike(&target->files[first], &target->files[end]))
        end++;
    return end - first;
}

bool target_same_job(const struct target_file *left, const struct target_file *right)
{
    return left->group == right->group;
}

bool target_same_step(const struct target_file *left, const struct target_file *right)
{
    return have_one_id_and_owner(left, right) && left->name.step == right->name.step;
}

bool target_same_log(const struct target_file *left, const struct target_file *right)
{
    return left->ours && right->ours && log_name_compare(&left->name, &right->name) == 0;
}

uint64_t target_bytes_on_disk(const struct target_file *file)
{
    return (uint64_t)MIN(file->status.st_size, file->status.st_blocks * S_BLKSIZE);
}

const struct target_file *target_newest(const struct target_file *files, size_t count)
{
    const struct target_file *newest = files;

    for (const struct target_file *file = files; file < files + count; file++)
        if (file->status.st_mtime > newest->status.st_mtime ||
            (file->status.st_mtime == newest->status.st_mtime &&
             file->status.st_size > newest->status.st_size))
            newest = file;
    return newest;
}
