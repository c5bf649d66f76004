/* What a report says of a step as a whole. */
#include "diagnosis.h"

#include "analysis/model/remark.h"
#include "analysis/model/signals.h"
#include "analysis/model/thresholds.h"
#include "analysis/rules/phrases.h"

#include <inttypes.h>

static void append_other_sources(const struct job *job, const struct step *step,
                                 struct buffer *text)
{
    const size_t most_named = 4;
    size_t count = 0;

    FOR_EACH (const char, source, job->other_sources)
        if (count++ < most_named)
            buffer_printf(text, "; %s", source);
    if (count > most_named)
        buffer_printf(text, "; %zu more files", count - most_named);
    if (job->has_lost_events)
        buffer_printf(text, "; too many errors to keep all");
    if (job->slurm_state)
        buffer_printf(text, "; Slurm says %s",
                      step->slurm_state ? step->slurm_state : job->slurm_state);
    if (job->left_out)
        buffer_printf(text, "; %s", job->left_out);
}

static bool has_only_other_lines(const struct step *step)
{
    return (step->events.count || step->has_output) && !step->has_warnings;
}

static size_t count_logs(const struct step *step)
{
    size_t count = 0;

    FOR_EACH (const struct host, host, step->hosts)
        count += is_in_fleet(host) && host->log.exists;
    return count;
}

static void append_logs(const struct job *job, const struct step *step, struct buffer *text)
{
    size_t processes = 0;

    FOR_EACH (const struct process, process, step->processes)
        processes += process->pid >= 0 && process->host->logged;

    if (step->listed_count)
        buffer_printf(text, "logs from %zu of %s, %s", count_logs(step),
                      say_count(step, step->fleet_size, "node"),
                      say_count(step, processes, "process"));
    else if (step->logged_count)
        buffer_printf(text, "lines from %s, %s", say_count(step, step->logged_count, "host"),
                      say_count(step, processes, "process"));
    else if (step->is_mixture)
        buffer_printf(text, "from steps that wrote to one file at the same time");
    else if (job->has_logs && step->id < 0)
        buffer_printf(text, "outside the steps that have logs");
    else if (job->other_sources.count || job->slurm_state || has_only_other_lines(step))
        buffer_printf(text, "no log of NCCL's");
    else
        buffer_printf(text, "lines that name no host");
}

static void append_losses(const struct step *step, struct buffer *text)
{
    struct list lossy = {0};
    struct list incomplete = {0};
    uint64_t dropped = 0;

    FOR_EACH (const struct host, host, step->hosts) {
        if (host->coverage == COVERAGE_CUT || (host->log.lossy && !host->log.has_records)) {
            list_add(step->arena, &incomplete, host);
        } else if (host->log.lossy) {
            list_add(step->arena, &lossy, host);
            dropped += host->log.dropped_bytes + host->log.capped_bytes;
        }
    }
    if (incomplete.count)
        buffer_printf(text, ", the log is incomplete%s", say_where(step, &incomplete));
    if (lossy.count)
        buffer_printf(text, ", %s dropped%s", dropped ? say_count(step, dropped, "byte") : "lines",
                      say_where(step, &lossy));
    else if (step->thinned)
        buffer_printf(text, ", some lines dropped");
    else if (step->has_records && !incomplete.count)
        buffer_printf(text, ", nothing dropped");
    if (step->has_cut_evidence)
        buffer_printf(text, ", some evidence from the nodes cut");
}

/* So that the reader of a step that may hang knows why no rank is named. */
static void append_activity(const struct step *step, struct buffer *text)
{
    const char *are = step->outcome == OUTCOME_RUNNING ? "are" : "were";
    size_t ranks = 0;
    size_t idle = 0;
    size_t busy = 0;

    FOR_EACH (const struct process, process, step->processes) {
        if (!process->members.count || was_restarted(step, process))
            continue;
        ranks++;
        idle += is_in_spell(process, SPELL_IDLE);
        busy += is_in_spell(process, SPELL_BUSY);
    }
    if (ranks < 2 || idle + busy < ranks || find_missing_hosts(step).count)
        return;
    if (!busy)
        buffer_printf(text, "; all %zu ranks %s idle", ranks, are);
    else if (!idle)
        buffer_printf(text, "; all %zu ranks %s busy, at work or spinning", ranks, are);
    else
        buffer_printf(text, "; %zu of %zu ranks idle", idle, ranks);
}

static bool may_hang(const struct ranking *ranking)
{
    const struct candidate *cause = ranking->cause;

    if (!cause)
        return ranking->verdict == VERDICT_UNKNOWN;
    return !has_suspect(cause) && (cause->inconclusive || cause->kind == KIND_ENDED_BY_SLURM);
}

static const char *say_coverage(const struct job *job, const struct step *step,
                                const struct ranking *ranking)
{
    int64_t last_ms = step_last_ms(step);
    struct buffer text = {0};

    append_logs(job, step, &text);
    append_losses(step, &text);
    if (step->has_records && !step->ended_count && step->outcome != OUTCOME_SUCCEEDED)
        buffer_printf(&text, ", not ended");
    last_ms = MAX(last_ms, job->output_ms);
    if (step->outcome == OUTCOME_RUNNING && last_ms != NO_TIME &&
        step->now_ms - last_ms >= STALL_WHILE_RUNNING_MS)
        buffer_printf(&text, ", silent for %s", say_duration(step, step->now_ms - last_ms));
    if (may_hang(ranking))
        append_activity(step, &text);
    append_other_sources(job, step, &text);
    if (job->untimely_count)
        buffer_printf(&text, "; %s from outside the job's time left out",
                      say_count(step, job->untimely_count, "kernel line"));
    return arena_take(step->arena, &text);
}

static void add_clause(struct buffer *text, const char *clause)
{
    buffer_printf(text, "%s%s", text->size ? "; " : "", clause);
}

/* Victims lose each other too, and those should not read like lost hosts. */
static bool are_all_about(const struct list *complaints, const struct candidate *cause)
{
    FOR_EACH (const struct complaint, complaint, *complaints)
        if (!list_holds(&cause->hosts, complaint->peer))
            return false;
    return true;
}

static void add_victims(const struct step *step, const struct candidate *cause, struct buffer *text)
{
    struct list by_kind[KIND_COUNT] = {{0}};

    FOR_EACH (const struct complaint, complaint, step->main_complaints)
        if (points_away(complaint) && !list_holds(&cause->hosts, complaint->process->host))
            list_add(step->arena, &by_kind[complaint->signature->kind], complaint);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (by_kind[kind].count && kind != cause->kind)
            add_clause(text, say_peer_complaints(step, &by_kind[kind],
                                                 are_all_about(&by_kind[kind], cause)));
}

static bool has_complained(const struct task *task)
{
    FOR_EACH (const struct process, process, task->processes)
        if (process->last_words.complaint)
            return true;
    return false;
}

/* False if the job's output does not say what became of them. */
static bool add_other_ranks(const struct step *step, const struct candidate *cause,
                            struct buffer *text)
{
    struct list ranks = {0};
    bool timed_out = false;

    FOR_EACH (const struct event, event, step->events) {
        const struct process *process = event->process;

        if (process->rank < 0 || list_holds(&cause->processes, process))
            continue;
        if (step->tasks_are_ranks && list_holds(&cause->tasks, process->task))
            continue;
        if (timed_out_or_lost_peer(process) || is_polite_signal(event->signal))
            list_add_once(step->arena, &ranks, process);
        timed_out |= process->last_words.timed_out;
    }
    if (ranks.count)
        buffer_printf(text, "%s %s or %s ended by a launcher", say_count(step, ranks.count, "rank"),
                      timed_out ? "timed out" : "lost a connection",
                      ranks.count == 1 ? "was" : "were");
    return ranks.count > 0;
}

static const char *say_aftermath(const struct step *step, const struct candidate *cause)
{
    struct buffer text = {0};
    size_t cancelled = 0;
    size_t failed = 0;

    if (!cause)
        return NULL;

    /* A symptom is itself all that became of the tasks. */
    bool is_symptom = cause->strength == STRENGTH_SYMPTOM || cause->strength == STRENGTH_NONE;
    if (is_symptom && !step->main_complaints.count)
        return NULL;
    add_victims(step, cause, &text);
    if (!text.size && add_other_ranks(step, cause, &text))
        return arena_take(step->arena, &text);
    FOR_EACH (const struct task, task, step->tasks) {
        if (!ended_badly(task->ending) || task->is_script)
            continue;
        if (has_complained(task) || list_holds(&cause->tasks, task))
            continue;
        cancelled += is_cancelled(task->ending);
        failed += !is_cancelled(task->ending);
    }
    /* A death that names nobody is that of the failed tasks themselves. */
    if (cause->strength == STRENGTH_DEATH && !has_suspect(cause))
        failed = 0;
    if (failed)
        add_clause(&text, SAY(step, "%s failed", say_count(step, failed, "other task")));
    if (cancelled)
        add_clause(&text, SAY(step, "%s %s cancelled", say_count(step, cancelled, "task"),
                              cancelled == 1 ? "was" : "were"));
    return text.size ? arena_take(step->arena, &text) : NULL;
}

static bool output_mentions_nccl(const struct step *step)
{
    FOR_EACH (const struct event, event, step->events)
        if (strcasestr(event->evidence.text, "nccl"))
            return true;
    return false;
}

/* NULL unless the plugin's settings may never have reached NCCL. */
static const char *say_conf_file_advice(const struct step *step)
{
    if (!step->uses_conf_file || step->level < LEVEL_INFO || step_ran_nccl(step))
        return NULL;
    if (!output_mentions_nccl(step))
        return NULL;
    return "NCCL logged nothing, so it may be older than 2.23: run with --nccld-nccl-conf=0";
}

/* NULL if no log is missing that a node may have. */
static const char *say_gathering(const struct job *job, const struct step *step)
{
    struct list missing = find_missing_hosts(step);
    struct list hosts = {0};

    FOR_EACH (const struct host, host, missing)
        if (!host->log.lossy)
            list_add(step->arena, &hosts, host);
    if (!hosts.count)
        return NULL;
    return SAY(
        step,
        "there is no log from %s; if the nodes have their own, fetch them: nccld gather %s -o DIR",
        say_hosts(step, &hosts), job->label ? job->label : SAY(step, "%" PRId64, step->job));
}

static const char *say_advice(const struct job *job, const struct step *step)
{
    if (!step->has_records && job->has_records)
        return NULL;
    /* On a login node, a job whose logs are on the nodes looks like one that has none. */
    if (!step->has_records && job->slurm_state && job->label)
        return SAY(step,
                   "if the nodes have logs, fetch them: nccld gather %s -o DIR; if not, run with "
                   "--nccld-enabled=1",
                   job->label);
    if (!step->has_records)
        return "run with --nccld-enabled=1, which records every node's lines and how each task "
               "ends";

    if (step->is_suspended && step->outcome == OUTCOME_RUNNING)
        return NULL;
    if (step->level < LEVEL_INFO)
        return "run with --nccld-log-level=INFO, which shows addresses and how far each rank came";
    /* The first count of calls comes after a minute. */
    bool is_young = step->outcome == OUTCOME_RUNNING &&
                    step->now_ms - step->header.start_ms < STALL_WHILE_RUNNING_MS;
    if (lacks_calls(step) && !is_young)
        return "run with --nccld-count-calls=1, which shows the rank that is behind or makes "
               "another call";
    if (step->outcome == OUTCOME_RUNNING)
        return NULL;
    if (!job->other_sources.count)
        return "give the job's output too, and the nodes' kernel logs";
    return NULL;
}

static bool is_waiting(const struct job *job)
{
    return job->slurm_state && strcmp(job->slurm_state, "PENDING") == 0;
}

/* Where nothing tells how the job ended, its own last line may, to a person. */
static const char *say_last_words(struct arena *arena, const struct step *step)
{
    struct list remarks = best_remarks(step, NULL);
    const struct remark *best = list_first(&remarks);

    if (!best)
        return NULL;
    return arena_printf(arena, "%s:%" PRIu64 "  %s", best->evidence.file, best->evidence.line,
                        say_quote(step, span_of(best->text)));
}

/* Whether more evidence could tell more. */
static bool is_open(const struct ranking *ranking)
{
    const struct candidate *cause = ranking->cause;

    if (cause && cause->is_idleness)
        return false;
    if (cause && cause->inconclusive)
        return true;
    return ranking->verdict == VERDICT_UNKNOWN;
}

static const char *say_what_to_collect(const struct job *job, const struct step *step,
                                       const struct ranking *ranking)
{
    const char *advice = say_conf_file_advice(step);
    bool is_named = ranking->cause && has_suspect(ranking->cause);

    if (step->is_mixture)
        return "give each srun, and each task of an array, a file of its own, so that a line leads "
               "to its host";
    if (!advice && ranking->verdict != VERDICT_CLEAN && !is_named)
        advice = say_gathering(job, step);
    if (!advice && is_open(ranking) && !is_waiting(job))
        advice = say_advice(job, step);
    return advice;
}

void summarise_step(struct arena *arena, const struct job *job, const struct step *step,
                    const struct ranking *ranking, struct report *report)
{
    report->coverage = arena_string(arena, say_coverage(job, step, ranking));
    report->shows_nccl = step_ran_nccl(step) || output_mentions_nccl(step);
    report->is_bare_exit = ranking->is_bare_exit;
    report->was_got_over = step->precedes_good_step || step->was_passed_over;
    report->is_vague =
        ranking->cause && ranking->cause->inconclusive && !ranking->cause->quotes_error;
    /* A folder that has the logs of two nodes is shared, so nothing is left to fetch. */
    report->lacks_logs = !job->has_logs || (count_logs(step) < 2 && say_gathering(job, step));
    report->aftermath = arena_string(arena, say_aftermath(step, ranking->cause));
    report->advice = arena_string(arena, say_what_to_collect(job, step, ranking));
    if (ranking->verdict == VERDICT_UNKNOWN && !ranking->placings.count)
        report->last_words = say_last_words(arena, step);
}
