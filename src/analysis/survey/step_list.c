/*
 * A row for each step that has logs. The ends of the logs tell how a step
 * ended, but not who is to blame: the first task to fail is often a victim. So a job with a step
 * that did not succeed is judged as `diagnose` judges it, unless it is too large. Then nobody is
 * named.
 */
#include "step_list.h"

#include "analysis/model/thresholds.h"
#include "nccld/host_set.h"
#include "nccld/hostlist.h"
#include "nccld/output.h"

#include <pwd.h>
#include <stdlib.h>

/* Judging reads every line, and `ls` must stay quick. */
#define LARGEST_JUDGED_JOB (INT64_C(128) << 20)
/* NCCL's lines pack about this well. */
#define PACKING_RATIO 20

static void describe_files(struct arena *arena, const struct target_file *files, size_t count,
                           struct step_row *row)
{
    const struct passwd *owner = row->user[0] ? NULL : getpwuid(files->status.st_uid);
    struct host_set hosts = {0};

    for (size_t i = 0; i < count; i++) {
        row->bytes += files[i].status.st_size;
        host_set_add(&hosts, files[i].name.host);
    }
    row->hosts = fold_host_names(arena, &hosts.names);
    row->nodes = (int64_t)hosts.names.count;
    arena_free(&hosts.arena);

    row->files = (int64_t)count;
    row->modified_ms = target_newest(files, count)->status.st_mtime * SECOND_MS;
    if (owner)
        row->user = arena_string(arena, owner->pw_name);
    else if (!row->user[0])
        row->user = arena_printf(arena, "%u", files->status.st_uid);
}

static void describe_step(struct arena *arena, const struct step *step, struct step_row *row)
{
    const struct ending *failure = step_failed_task(step);

    row->user = arena_text(arena, span_of(step->header.user));
    row->name = arena_string(arena, step->header.name);
    row->restart = step->restart;
    row->start_ms = step->header.start_ms;
    row->last_ms = step_last_ms(step);
    row->outcome = step->outcome;
    row->reason = step->slurm_reason;
    if (failure)
        row->failure = (struct task_failure){failure->task->number, failure->code, failure->signal,
                                             failure->time.ms};
    if (step->listed_count)
        row->nodes_expected = (int64_t)step->listed_count;
}

/* `job` has the ending of the step whose files those are. */
static struct step_row *add_row(struct step_list *list, const struct target_file *files,
                                size_t count, const struct job *job)
{
    struct arena *arena = &list->arena;
    struct step_row *row = arena_alloc(arena, sizeof *row);
    struct step *last = job_last_attempt(job);

    *row = (struct step_row){.user = "",
                             .name = "",
                             .job = files->name.job,
                             .step = files->name.step,
                             .restart = -1,
                             .start_ms = NO_TIME,
                             .last_ms = NO_TIME,
                             .nodes_expected = -1};
    if (last) {
        step_settle(last, list->now_ms);
        describe_step(arena, last, row);
    }
    if (job->has_unread_logs && row->outcome != OUTCOME_FAILED)
        row->outcome = OUTCOME_UNRECORDED;
    row->id = arena_printf(arena, "%s.%s", last ? analysis_label(job, last) : job->label,
                           LOG_STEP_TEXT(files->name.step));
    describe_files(arena, files, count, row);
    list_add(arena, &list->rows, row);
    return row;
}

static bool is_small_enough(const struct target_file *files, size_t count)
{
    int64_t bytes = 0;

    for (const struct target_file *file = files; file < files + count; file++) {
        int64_t size = (int64_t)target_bytes_on_disk(file);

        bytes += file->name.compressed ? size * PACKING_RATIO : size;
    }
    return bytes <= LARGEST_JUDGED_JOB;
}

/* The rows of one job. The components of a heterogeneous step have a row each. */
struct job_rows {
    struct arena *arena;
    struct table by_step; /* Lists of rows. */
};

static struct list *find_rows(struct job_rows *rows, int64_t step)
{
    return table_item(rows->arena, &rows->by_step, NUMBER_KEY(step), sizeof(struct list));
}

static bool add_judgement(void *context, const struct judgement *judgement)
{
    struct job_rows *rows = context;
    const struct step *step = judgement->step;

    FOR_EACH (struct step_row, row, *find_rows(rows, step->id)) {
        if (row->restart != step->restart)
            continue;
        row->reason = step->slurm_reason;
        /* A step that hangs has a cause, though it has not failed yet. */
        if ((!judgement->cause && !judgement->ranking.cause) || judgement->is_part_of_another)
            continue;
        row->finding = make_placed_finding(rows->arena, step, &judgement->ranking,
                                           list_first(&judgement->ranking.placings));
        if (judgement->cause && row->outcome != OUTCOME_RUNNING)
            row->outcome = OUTCOME_FAILED;
        /* The script may have meant it to end as it did. */
        if (!judgement->cause && row->outcome == OUTCOME_FAILED)
            row->outcome = OUTCOME_UNRECORDED;
    }
    return true;
}

void step_list_add_job(struct step_list *list, struct analysis *analysis)
{
    const struct target_file *files = analysis->files;
    const struct target_file *end = files + analysis->count;
    struct job_rows rows = {.arena = &list->arena};
    bool has_succeeded = true;
    bool is_readable = true;

    for (size_t count; files < end && files->ours; files += count) {
        count = target_count_alike(&analysis->target, (size_t)(files - analysis->target.files),
                                   target_same_step);

        struct job *job = analysis_load_ending(analysis, files, count);
        const struct step *last = job_last_attempt(job);

        has_succeeded &= !last || step_has_succeeded(last);
        is_readable &= !job->has_unread_logs && !job->has_read_errors;
        list_add(rows.arena, find_rows(&rows, files->name.step), add_row(list, files, count, job));
        job_free(job);
    }
    if (has_succeeded || !is_readable || !is_small_enough(analysis->files, analysis->count))
        return;

    struct job *job = analysis_load(analysis);
    analysis_judge(job, list->now_ms, add_judgement, &rows);
    job_free(job);
}
