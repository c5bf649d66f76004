/* Opens each of a job's files, and decides how much of it to read. */
#include "load.h"

#include "analysis/model/thresholds.h"
#include "nccld/output.h"
#include "nccld/path.h"
#include "scan.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Of each end of a log: enough for its header and its tasks' exits, nearly always. */
#define SHORT_END (32 * 1024)
/* Enough also for an early exit, and for the header of a later attempt. */
#define LONG_END (4 * 1024 * 1024)
/* A compressed log can be read only from its start. */
#define COMPRESSED_LIMIT (64 * 1024 * 1024)

/* Goes on with the step and host that an earlier piece of the same file left in `scan`. */
static bool read_piece(struct scan *scan, int64_t offset, int64_t limit)
{
    const char *path = scan->source->path;
    const struct reader_options options = {.offset = offset,
                                           .limit = limit,
                                           .listed = &scan->source->status,
                                           .limits_unpacking = scan->source->limits_unpacking};

    scan->reader = reader_open(path, &options);
    if (!scan->reader) {
        complain("%s: %s", path, reader_open_error(errno));
        return false;
    }
    scan_file(scan);

    const char *error = reader_error(scan->reader);
    if (error)
        complain("%s: %s", path, error);
    reader_close(scan->reader);
    scan->reader = NULL;
    return !error;
}

/* A copy of the logs, or a kernel's log that was just saved, does not show that the job prints. */
static void date_output(const struct scan *scan)
{
    const struct target_file *file = scan->source;

    if (file->ours || scan->host || !S_ISREG(file->status.st_mode))
        return;

    bool is_sure = file->was_found || strstr(file->label, "slurm-") != NULL;
    job_date_output(scan->job, file->status.st_mtime * SECOND_MS, is_sure);
}

static struct sort_key largest_first(const void *size)
{
    return SORT_KEY(-*(const int64_t *)size);
}

static void find_output_starts(struct scan *scan)
{
    scan->file_key = scan->source->recorded ? scan->source->recorded : path_last_name(scan->file);

    struct list *starts = table_find(&scan->job->output_starts, NAME_KEY(span_of(scan->file_key)));
    if (!starts)
        return;
    list_sort_by(starts, largest_first);
    scan->output_starts = *starts;
}

/* `end_size` is zero for the whole file. */
static bool read_file(struct job *job, const struct target_file *file, enum depth depth,
                      int64_t end_size)
{
    struct scan scan = {job, .source = file, .depth = depth};

    scan.file = arena_text(&job->arena, span_of(file->label));
    find_output_starts(&scan);
    if (!file->ours && job->has_logs) {
        scan.joins = true;
        scan.step = list_first(&job->steps);
        scan.has_sole_step =
            job->steps.count == 1 || (job->steps.count == 2 && is_bare_script(job->steps.items[1]));
    }
    if (!file->ours && (job->has_logs || file->was_found))
        list_add(&job->arena, &job->other_sources, scan.file);
    if (depth == READ_ALL && !file->was_found)
        LIST_ADD_COPY(&job->arena, &job->files,
                      (struct job_file){scan.file, file->path, -1, file->status});
    if (!end_size) {
        bool sound = read_piece(&scan, 0, 0);

        date_output(&scan);
        return sound;
    }
    /* Another user's private log is listed, as ls(1) would list it. */
    if (access(file->path, R_OK) != 0) {
        job->has_unread_logs = true;
        return true;
    }
    if (file->name.compressed) {
        bool sound = read_piece(&scan, 0, COMPRESSED_LIMIT);

        if (scan.host && scan.step->partly_read)
            job->has_unread_logs |= !scan.host->log.ended;
        return sound;
    }
    if (file->status.st_size <= 2 * end_size)
        return read_piece(&scan, 0, 2 * end_size + SHORT_END);
    return read_piece(&scan, 0, end_size) &&
           read_piece(&scan, file->status.st_size - end_size, end_size + SHORT_END);
}

void find_own_part(struct target_file *file, const struct recorded_output *output)
{
    if (!output)
        return;
    file->recorded = output->path;
    file->is_shared = output->start >= 0;
    file->start = output->start;
}

/* For a file that was named. NULL unless it is the very one that a record gives. */
static const struct recorded_output *find_recorded_output(const struct job *job,
                                                          const struct target_file *file)
{
    char path[PATH_MAX];

    if (!realpath(file->path, path))
        return NULL;
    return table_find(&job->table, (struct key){&job->outputs, 0, span_of(path)});
}

/* The file that was written last gets long ends in any case, since it shows a requeue. */
static struct job *read_files(const struct target_file *files, size_t count, enum depth depth,
                              int64_t end_size, bool *whole)
{
    const struct target_file *newest = target_newest(files, count);
    struct job *job = job_new();

    job->id = files->job < 0 && files->ours ? (int64_t)files->name.job : files->job;
    for (const struct target_file *file = files; file < files + count; file++) {
        int64_t size = end_size && file == newest ? LONG_END : end_size;
        struct target_file copy = *file;

        if (!file->ours && job->outputs.count)
            find_own_part(&copy, find_recorded_output(job, file));
        *whole &= read_file(job, &copy, depth, size);
        job->has_logs |= file->ours && job->steps.count;
    }
    return job;
}

static bool needs_longer_ends(const struct job *job)
{
    FOR_EACH (const struct step, step, job->steps) {
        if (!step->partly_read)
            continue;
        if (job->steps.count > 1)
            return true;
        FOR_EACH (const struct host, host, step->hosts)
            if (host->log.ended && (int64_t)host->log.exit_count < host->task_count)
                return true;
    }
    return false;
}

struct job *load_job(const struct target_file *files, size_t count, enum depth depth, bool *whole)
{
    bool sound = true;
    struct job *job =
        read_files(files, count, depth, depth == READ_ENDINGS ? SHORT_END : 0, &sound);

    if (sound && needs_longer_ends(job)) {
        job_free(job);
        job = read_files(files, count, depth, LONG_END, &sound);
    }
    *whole &= sound;
    return job;
}

bool load_output(struct job *job, const struct target_file *file)
{
    return read_file(job, file, READ_ALL, 0);
}
