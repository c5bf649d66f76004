/* Makes a report of each judged step, puts the reports in order, and sums up each job. */
#include "diagnosis.h"

#include "analysis/analysis.h"
#include "analysis/report/html/job_page.h"
#include "nccld/log_name.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const verdict_names[] = {"clean", "unknown", "degraded", "failed"};
const char *const severity_names[] = {"note", "warning", "error"};
const char *const strength_names[] = {"none",        "difference", "symptom",     "absence",
                                      "peer's word", "death",      "local fault", "hardware event"};
const char *const standing_names[] = {"cause", "listed", "note", "note", "left out"};

const char *say_step(struct arena *arena, const char *label, const struct step *step)
{
    if (step->id >= 0)
        label = arena_printf(arena, "%s.%s", label, LOG_STEP_TEXT(step->id));
    if (step->restart > 0)
        label = arena_printf(arena, "%s (requeue %" PRId64 ")", label, step->restart);
    return label;
}

static const char *say_title(struct arena *arena, const struct judgement *judgement)
{
    const struct step *step = judgement->step;

    if (judgement->label)
        return arena_printf(arena, "job %s", say_step(step->arena, judgement->label, step));
    return step->file_name ? arena_string(arena, step->file_name) : "job";
}

static struct report *make_report(struct diagnosis *diagnosis, const struct judgement *judgement)
{
    struct arena *arena = &diagnosis->arena;
    struct report *report = arena_alloc(arena, sizeof *report);
    const struct ranking *ranking = &judgement->ranking;
    const struct step *step = judgement->step;

    *report = (struct report){step->job, step->id, step->restart, say_title(arena, judgement),
                              .verdict = ranking->verdict};
    summarise_step(arena, judgement->job, step, ranking, report);
    FOR_EACH (const struct placing, placing, ranking->placings) {
        if (placing->standing != STANDING_LEFT_OUT)
            list_add(arena, &report->findings, make_placed_finding(arena, step, ranking, placing));
        if (diagnosis->explains)
            list_add(arena, &report->explanations, make_explanation(arena, step, ranking, placing));
    }
    return report;
}

static void defer_to(struct arena *arena, struct report *batch, const struct report *other)
{
    *batch = (struct report){batch->job,
                             batch->step,
                             batch->restart,
                             batch->title,
                             .verdict = other->verdict,
                             .is_part_of_another = true};
    batch->coverage = arena_printf(arena, "it is judged with %s", other->title);
}

/* A step that is only thin, was cancelled or may have answered no hides no other's findings. */
static int trouble_of(const struct report *report)
{
    const struct finding *first = list_first(&report->findings);

    if (report->is_part_of_another)
        return 0;
    if (report->is_bare_exit)
        return report->verdict == VERDICT_FAILED ? 4 : 2;
    if (first && first->severity == SEVERITY_ERROR)
        return first->class == CLASS_SLURM || report->was_got_over || report->is_vague ? 4 : 5;
    if (report->verdict == VERDICT_DEGRADED)
        return 3;
    return report->verdict == VERDICT_UNKNOWN ? 2 : 1;
}

/*
 * Trouble comes first. Then the latest job and attempt, and in it the earliest step that says why,
 * since later steps often fail because of it. But not if a step between them succeeded.
 */
static struct sort_key by_trouble(const void *item)
{
    const struct report *report = item;

    return SORT_KEY(-trouble_of(report), -report->job, report->was_got_over, -report->restart,
                    -(int)report->verdict, report->step);
}

/* Which reports come first is known only at the end, so a better one takes the last one's place. */
static void add_article(struct diagnosis *diagnosis, const struct job *job, const struct step *step,
                        struct report *report)
{
    struct list *detailed = &diagnosis->detailed;

    if (detailed->count < DETAILED_REPORT_LIMIT) {
        list_add(&diagnosis->arena, detailed, report);
    } else {
        void **place = &detailed->items[detailed->count - 1];
        struct report *last = *place;

        if (compare_keys(by_trouble(report), by_trouble(last)) >= 0)
            return;
        free(last->article);
        last->article = NULL;
        *place = report;
    }
    report->article = draft_article(job, step, report);
    list_sort_by(detailed, by_trouble);
}

/* While one job is judged. A stream may hold the steps of several ids. */
struct adding {
    struct diagnosis *diagnosis;
    struct arena *arena;
    struct table reports_by_step, jobs_by_id;
};

static void add_to_job(struct adding *adding, const struct judgement *judgement,
                       const struct report *report)
{
    struct arena *arena = &adding->diagnosis->arena;
    const struct job *job = judgement->job;
    struct job_report *whole = table_find(&adding->jobs_by_id, NUMBER_KEY(report->job));

    if (!whole) {
        const char *label = job->label && job->id == report->job ? job->label : judgement->label;

        whole = ARENA_COPY(arena,
                           (struct job_report){report->job,
                                               label ? arena_string(arena, label) : report->title,
                                               .last_restart = job->last_restart});
        table_set(adding->arena, &adding->jobs_by_id, NUMBER_KEY(report->job), whole);
        list_add(arena, &adding->diagnosis->jobs, whole);
    }
    whole->last_restart = MAX(whole->last_restart, report->restart);
    list_add(arena, &whole->reports, report);
}

/* Beside logs, the rest of a job's output is worth a report only if something failed there. */
static bool is_worth_showing(const struct job *job, const struct report *report)
{
    if (report->step >= 0 || !job->has_logs)
        return true;
    /* Only Slurm can tell whether a failure that was left out is this job's after all. */
    bool is_in_doubt = job->has_doubtful_failure && !job->slurm_state;

    return (report->findings.count || is_in_doubt) && !job->is_one_step;
}

static bool add_step(void *context, const struct judgement *judgement)
{
    struct adding *adding = context;
    struct diagnosis *diagnosis = adding->diagnosis;
    const struct step *step = judgement->step;
    struct report *report = make_report(diagnosis, judgement);
    const struct report *other =
        table_find(&adding->reports_by_step, POINTER_KEY(step->judged_with));

    if (other && judgement->is_part_of_another)
        defer_to(&diagnosis->arena, report, other);
    table_set(adding->arena, &adding->reports_by_step, POINTER_KEY(step), report);
    if (!is_worth_showing(judgement->job, report))
        return true;
    list_add(&diagnosis->arena, &diagnosis->reports, report);
    add_to_job(adding, judgement, report);
    if (diagnosis->makes_page && !report->is_part_of_another)
        add_article(diagnosis, judgement->job, step, report);
    return true;
}

void diagnosis_add_job(struct diagnosis *diagnosis, struct job *job)
{
    struct adding adding = {.diagnosis = diagnosis, .arena = &job->arena};

    analysis_judge(job, diagnosis->now_ms, add_step, &adding);
}

/* Output that belongs to no step is taken to be the last attempt's. */
bool is_of_earlier_attempt(const struct job_report *job, const struct report *report)
{
    if (report->restart < 0)
        return report->step >= 0 && job->last_restart > 0;
    return report->restart < job->last_restart;
}

/* A job that ran again after an attempt failed has run despite a fault. */
static void conclude_job(struct job_report *job)
{
    FOR_EACH (const struct report, report, job->reports) {
        bool was_requeued = is_of_earlier_attempt(job, report) && report->verdict == VERDICT_FAILED;

        job->was_requeued |= was_requeued;
        job->verdict = MAX(job->verdict, was_requeued ? VERDICT_DEGRADED : report->verdict);
    }
}

static struct sort_key by_label(const void *job)
{
    return by_text(((const struct job_report *)job)->label);
}

enum verdict diagnosis_conclude(struct diagnosis *diagnosis)
{
    enum verdict verdict = diagnosis->jobs.count ? VERDICT_CLEAN : VERDICT_UNKNOWN;

    list_sort_by(&diagnosis->reports, by_trouble);
    list_sort_by(&diagnosis->jobs, by_label);
    FOR_EACH (struct job_report, job, diagnosis->jobs) {
        conclude_job(job);
        verdict = MAX(verdict, job->verdict);
    }
    return verdict;
}

enum verdict diagnose_all(struct diagnosis *diagnosis, struct analysis *analysis)
{
    while (analysis_next(analysis)) {
        struct job *job = analysis_load(analysis);

        diagnosis_add_job(diagnosis, job);
        job_free(job);
    }
    return diagnosis_conclude(diagnosis);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    FOR_EACH (const struct report, report, diagnosis->detailed)
        free(report->article);
    arena_free(&diagnosis->arena);
}
