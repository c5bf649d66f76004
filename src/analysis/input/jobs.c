/*
 * Which files are one job's. Two jobs that are read as one look like a job with odd hosts. But a
 * job may also have a file for each rank, so files stay together unless something tells them apart:
 *
 *   - A log of ours is of the job in its name, and two owners' logs are never one job's.
 *   - slurm-4242.out is of that job, and slurm-4242_7.out of that array task.
 *   - Other files are one job's if their names hold the same large numbers, unless a name is that
 *     of a process.
 *   - The rest join the only job that there is, or else unnamed_runs.c sorts them.
 */
#include "nccld/target.h"

#include "fields.h"
#include "listing.h"
#include "nccld/containers.h"
#include "nccld/line.h"
#include "nccld/path.h"
#include "nccld/reader.h"

#include <inttypes.h>

/* In a name, a smaller number is more likely a rank's or a node's than a job's. */
#define SMALLEST_LIKELY_JOB 1000

/* The components of a heterogeneous job have ids of their own, but run one step together. */
static int64_t find_leading_job(const struct target_file *file)
{
    int64_t leader = field_number(target_read_step_record(file), "het_job");

    return leader >= 0 ? leader : file->name.job;
}

/* The first of NCCL's lines that has a prefix gives a host and a pid, which a name may hold. */
static bool is_named_for_process(const struct target_file *file, struct span name, uint64_t number)
{
    struct reader *reader = target_open_head(file);
    struct reader_entry entry;
    struct line line;
    bool found = false;

    while (reader && !found && reader_next(reader, &entry))
        found = line_parse(entry.text, &line) && line.host.size;
    found = found && (line.pid == (int64_t)number || span_find(name, line.host));
    reader_close(reader);
    return found;
}

/* The large numbers in a name such as train-4242.out or 4242.err. Empty if it has none. */
static void append_job_numbers(const struct target_file *file, struct span name, struct buffer *key)
{
    uint64_t number = 0;

    for (struct span rest = name; rest.size; rest = span_skip(rest, 1))
        if (span_take_number(&rest, &number) && number >= SMALLEST_LIKELY_JOB) {
            if (is_named_for_process(file, name, number))
                return;
            buffer_printf(key, "%" PRIu64 " ", number);
        }
}

/* Appends what the files of this one's job have in common; nothing if it does not say. */
static void append_key(struct target_file *file, struct buffer *key)
{
    struct span name = span_of(path_last_name(file->path));
    struct span rest = name;
    uint64_t number;

    /* Slurm's own names are slurm-JOB.out and slurm-ARRAY_TASK.out. */
    if (span_take_prefix(&rest, SPAN("slurm-")) && span_take_number(&rest, &number) &&
        number <= UINT32_MAX) {
        buffer_printf(key, "%" PRIu64 " ", number);
        if (span_take_prefix(&rest, SPAN("_")) && span_take_number(&rest, &number))
            buffer_printf(key, "_%" PRIu64, number);
        else
            file->job = (int64_t)number;
    } else if (S_ISREG(file->status.st_mode)) {
        append_job_numbers(file, name, key);
    }
}

static int compare_groups(const struct target_file *left, const struct target_file *right)
{
    return compare_numbers((int64_t)left->group, (int64_t)right->group);
}

/* A job has one stdout, so another in the same folder is another job's. */
static bool is_other_stdout(const struct target_file *file, const struct target_file *sole)
{
    if (sole->ours || !is_named_as_output(file))
        return false;
    return span_ends_with(span_of(file->path), SPAN(".out"));
}

/* Files that are named beside one job are about that job, unless Slurm's name says otherwise. */
static void join_to_sole_job(struct target *target)
{
    const struct target_file *sole = NULL;

    for (const struct target_file *file = target->files; file < target->files + target->count;
         file++) {
        if (!file->group || (sole && sole->ours && !file->ours))
            continue;
        if (sole && sole->group != file->group)
            return;
        if (!sole)
            sole = file;
    }
    for (size_t i = 0; sole && i < target->count; i++) {
        struct target_file *file = &target->files[i];

        if (is_other_stdout(file, sole))
            continue;
        if (!file->group || (sole->ours && file->job < 0)) {
            file->group = sole->group;
            file->job = sole->job;
        }
    }
}

/* The first file that had this key, which may be `file` itself. */
static const struct target_file *find_first(struct arena *arena, struct table *first_files,
                                            const struct buffer *key, struct target_file *file)
{
    void **place = table_place(arena, first_files, NAME_KEY(buffer_span(key)));

    if (!*place)
        *place = file;
    return *place;
}

static bool have_one_owner(const struct target_file *left, const struct target_file *right)
{
    return left->status.st_uid == right->status.st_uid;
}

void target_assign_jobs(struct target *target)
{
    struct arena arena = {0};
    struct table first_files = {0};
    struct buffer key = {0};

    for (size_t i = 0; i < target->count; i++) {
        struct target_file *file = &target->files[i];

        buffer_clear(&key);
        if (!file->ours) {
            append_key(file, &key);
        } else {
            bool as_before = i && file[-1].ours && file[-1].name.job == file->name.job &&
                             have_one_owner(file - 1, file);

            file->job = as_before ? file[-1].job : find_leading_job(file);
            buffer_printf(&key, "%" PRId64 " ", file->job);
        }
        if (!key.size)
            continue;

        const struct target_file *first = find_first(&arena, &first_files, &key, file);
        /* Anyone can name a file after a job, so two users' logs are never read as one job. */
        if (file->ours && !have_one_owner(first, file)) {
            buffer_printf(&key, "of %u", file->status.st_uid);
            first = find_first(&arena, &first_files, &key, file);
        }
        file->group = (size_t)(first - target->files) + 1;
        file->job = first->job;
    }
    join_to_sole_job(target);
    group_unnamed_runs(target);
    target_sort(target, 0, compare_groups);
    buffer_free(&key);
    arena_free(&arena);
}
