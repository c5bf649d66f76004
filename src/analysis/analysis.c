/*
 * A job is its logs, its output, and what Slurm says of it. Slurm is asked about many jobs at once,
 * and only about the ids in the logs' names, since a record could name anyone's job. Files that
 * were named one by one are taken as they are: nothing is looked for, and Slurm is not asked.
 */
#include "analysis.h"

#include "analysis/sources/load.h"
#include "analysis/sources/slurm/slurm.h"
#include "input/stream_copy.h"
#include "nccld/clock.h"
#include "rules/rule.h"

#include <inttypes.h>
#include <unistd.h>

/* A page reads the job's output again. This is well under the usual limit of 1024 descriptors. */
#define OPEN_OUTPUT_LIMIT 600
/* Each costs Slurm up to three questions, and an array may have thousands of tasks. */
#define OUTPUT_QUESTION_LIMIT 50

bool analysis_name_job(struct analysis *analysis, const char *label)
{
    struct arena *arena = &analysis->states.arena;
    struct list found =
        job_states_ask(&analysis->states, arena_text(arena, span_trim(span_of(label))));

    FOR_EACH (const struct job_state, state, found)
        list_add_once(arena, &analysis->named, state);
    return found.count > 0;
}

void analysis_tell_job(struct analysis *analysis, struct job_state *state)
{
    job_states_add(&analysis->states, state);
    list_add(&analysis->states.arena, &analysis->named, state);
}

static void assign_jobs(struct analysis *analysis)
{
    struct target *target = &analysis->target;
    const struct job_state *named = list_first(&analysis->named);

    if (analysis->named.count != 1 || (target->count && target->files->ours)) {
        target_assign_jobs(target);
        return;
    }
    /* Files that are named beside one job with no logs are that job's. */
    for (size_t i = 0; i < target->count; i++)
        target->files[i].job = named->id;
}

bool analysis_next(struct analysis *analysis)
{
    if (!analysis->next_file)
        assign_jobs(analysis);
    if (analysis->next_file < analysis->target.count) {
        analysis->files = &analysis->target.files[analysis->next_file];
        analysis->count =
            target_count_alike(&analysis->target, analysis->next_file, target_same_job);
        analysis->next_file += analysis->count;
        return true;
    }
    analysis->count = 0;
    while (analysis->next_named < analysis->named.count) {
        analysis->unlogged = analysis->named.items[analysis->next_named++];
        if (!analysis->unlogged->has_logs)
            return true;
    }
    return false;
}

/* The question covers the present job and those after it. */
static void ask_ahead(struct analysis *analysis)
{
    const struct target *target = &analysis->target;
    size_t at = analysis->next_file - analysis->count;
    struct buffer ids = {0};
    size_t id_count = 0;
    int64_t last_id = -1;

    if (analysis->next_file <= analysis->asked_until)
        return;
    for (; at < target->count && id_count < JOBS_AT_ONCE; at++) {
        const struct target_file *file = &target->files[at];

        if (!file->ours || file->name.job == last_id)
            continue;
        last_id = file->name.job;
        if (!job_states_find(&analysis->states, last_id))
            buffer_printf(&ids, "%s%" PRId64, id_count++ ? "," : "", last_id);
    }
    analysis->asked_until = at;
    if (id_count)
        job_states_ask(&analysis->states, buffer_text(&ids));
    buffer_free(&ids);
}

/* A record can claim any uid. But a copy is root's, or our own. */
static bool may_be_log_of(const struct target_file *file, const struct job_state *state)
{
    uid_t owner = file->status.st_uid;

    return owner == state->uid || owner == 0 || owner == geteuid();
}

static struct job_state *find_state(struct analysis *analysis, const struct target_file *file)
{
    if (!file->ours) {
        struct job_state *state = job_states_find(&analysis->states, file->job);

        return list_holds(&analysis->named, state) ? state : NULL;
    }
    if (file->origin != TARGET_FILE && analysis->purpose != PURPOSE_VERDICT)
        ask_ahead(analysis);
    return job_states_find(&analysis->states, file->name.job);
}

static bool is_component_of(const struct job_state *state, const struct job *job)
{
    struct span label = span_of(state->label);
    uint64_t leader;

    if (!span_take_number(&label, &leader) || !span_starts_with(label, SPAN("+")))
        return false;
    return (int64_t)leader == job->id;
}

/* Those that are of this job. A heterogeneous job has one for each component. */
static struct list find_states(struct analysis *analysis, struct job *job,
                               const struct target_file *files, size_t count)
{
    struct list states = {0};

    for (size_t i = 0; i < count; i++) {
        if (i && (!files[i].ours || files[i].name.job == files[i - 1].name.job))
            continue;

        struct job_state *state = find_state(analysis, &files[i]);
        if (!state)
            continue;
        state->has_logs = true;
        if (is_state_of(state, job) && (!files[i].ours || may_be_log_of(&files[i], state)))
            list_add_once(&job->arena, &states, state);
    }
    /* One with no log of its own has the same script and output, and is no other job. */
    FOR_EACH (struct job_state, state, analysis->named)
        state->has_logs |= states.count && is_component_of(state, job);
    return states;
}

static void leave_out(struct job *job, const struct step *earlier)
{
    job->left_out =
        arena_printf(&job->arena, "left out the logs of an earlier job with this id, from %.10s",
                     CLOCK_TEXT(earlier->header.start_ms));
}

static const char *say_label(struct arena *arena, int64_t id, const struct step *step)
{
    const struct step_header *header = step && step->has_records ? &step->header : NULL;

    if (header && header->array_job >= 0 && header->array_task >= 0)
        return arena_printf(arena, "%" PRId64 "_%" PRId64, header->array_job, header->array_task);
    return id < 0 ? NULL : arena_printf(arena, "%" PRId64, id);
}

const char *analysis_label(const struct job *job, const struct step *step)
{
    const struct step_header *header = &step->header;

    /* A step of several components is the whole job's. */
    if (step->has_records && header->het_job >= 0 && header->het_offset >= 0 &&
        step->node_lists.count == 1)
        return arena_printf(step->arena, "%" PRId64 "+%" PRId64, header->het_job,
                            header->het_offset);
    if (step->job == job->id && job->label)
        return job->label;
    return say_label(step->arena, step->job, step);
}

static struct job *load_logs(struct analysis *analysis, const struct target_file *files,
                             size_t count, enum depth depth)
{
    bool whole = true;

    if (analysis->purpose == PURPOSE_PAGE)
        files = copy_streams(&analysis->states.arena, files, count, &whole);

    struct job *job = load_job(files, count, depth, &whole);
    job->has_read_errors = !whole;
    analysis->has_read_errors |= !whole;
    runs_keep_latest(job);
    if (job->earlier_steps.count)
        leave_out(job, list_first(&job->earlier_steps));
    if (files->ours)
        job->label = say_label(&job->arena, job->id, job_last_attempt(job));
    job->is_one_step = files->origin == TARGET_STEP;
    return job;
}

static bool has_gone_well(const struct job *job, const struct job_state *state)
{
    FOR_EACH (const struct step, step, job->steps)
        if (!step_has_succeeded(step))
            return false;
    return !state || strcmp(job_state_last_attempt(state)->state, "COMPLETED") == 0;
}

static void add_output(struct analysis *analysis, struct job *job, struct job_state *state)
{
    const struct target_file *files = analysis->files;
    bool was_named = !analysis->count || !files->ours || files->origin >= TARGET_JOB;
    bool is_one_of_many = analysis->purpose == PURPOSE_SURVEY || analysis->named.count > 1;
    bool is_of_interest = !is_one_of_many || !has_gone_well(job, state);

    if (analysis->purpose == PURPOSE_SURVEY && !is_of_interest)
        return;
    job->tells_of_unread_output = analysis->purpose != PURPOSE_SURVEY;
    if (analysis->purpose == PURPOSE_PAGE)
        job->spare_descriptors = OPEN_OUTPUT_LIMIT;

    bool may_ask = state && analysis->purpose != PURPOSE_VERDICT;
    if (may_ask && was_named && is_of_interest &&
        analysis->output_questions++ < OUTPUT_QUESTION_LIMIT)
        job_state_ask_for_output(&analysis->states, state);
    add_job_output(job, files, analysis->count, state);
    job_join_output(job);
}

static struct job *load_unlogged(struct analysis *analysis, struct job_state *state)
{
    struct job *job = job_new();

    analysis->count = 0;
    state->has_logs = true;
    job->id = state->id;
    job->label = arena_text(&job->arena, span_of(state->label));
    add_output(analysis, job, state);
    add_attempts(job, state);
    return job;
}

/* Whoever names a job means the one that has the id now, even if it has left no log. */
static struct job_state *find_later_job(const struct analysis *analysis, const struct job *job)
{
    struct job_state *state = job_states_find(&analysis->states, analysis->files->name.job);

    if (!analysis->is_of_this_cluster || analysis->files->origin != TARGET_JOB)
        return NULL;
    if (!state || state->has_logs)
        return NULL;
    return is_later_than_logs(state, job) ? state : NULL;
}

struct job *analysis_load(struct analysis *analysis)
{
    const struct target_file *files = analysis->files;

    if (!analysis->count)
        return load_unlogged(analysis, analysis->unlogged);

    struct job *job = load_logs(analysis, files, analysis->count, READ_ALL);
    struct job_state *later = find_later_job(analysis, job);
    if (later) {
        struct job *earlier = job;

        job = load_unlogged(analysis, later);
        leave_out(job, job_last_attempt(earlier));
        job_free(earlier);
        return job;
    }

    struct list states = find_states(analysis, job, files, analysis->count);
    struct job_state *first = list_first(&states);
    if (first && !files->ours)
        job->label = arena_text(&job->arena, span_of(first->label));
    if (first || (files->ours && files->origin != TARGET_FILE))
        add_output(analysis, job, first);
    FOR_EACH (const struct job_state, state, states)
        add_attempts(job, state);
    return job;
}

struct job *analysis_load_files(struct analysis *analysis)
{
    bool whole = true;
    struct job *job = load_job(analysis->files, analysis->count, READ_ALL, &whole);

    analysis->has_read_errors |= !whole;
    return job;
}

struct job *analysis_load_ending(struct analysis *analysis, const struct target_file *files,
                                 size_t count)
{
    struct job *job = load_logs(analysis, files, count, READ_ENDINGS);

    if (has_gone_well(job, NULL))
        return job;

    struct list states = find_states(analysis, job, files, count);
    FOR_EACH (const struct job_state, state, states)
        add_attempts(job, state);
    return job;
}

static const struct placing *find_cause(const struct ranking *ranking)
{
    const struct placing *first = list_first(&ranking->placings);

    if (ranking->verdict != VERDICT_FAILED)
        return NULL;
    return first && first->standing != STANDING_LEFT_OUT ? first : NULL;
}

void analysis_judge(struct job *job, int64_t now_ms, judgement_taker *take, void *context)
{
    bool wants_more = true;

    job_join_output(job);
    for (size_t i = 0; i < job->steps.count && wants_more; i++) {
        struct step *step = job->steps.items[i];

        step->output_ms = job->output_ms;
        step_settle(step, now_ms);

        struct list candidates = apply_rules(step);
        struct judgement judgement = {job, step, analysis_label(job, step),
                                      .ranking = rank_candidates(step, &candidates)};

        judgement.cause = find_cause(&judgement.ranking);
        judgement.is_part_of_another = is_part_of_another(step);
        wants_more = take(context, &judgement);
        step_free(step);
    }
}
