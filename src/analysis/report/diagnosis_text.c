/* Prints a diagnosis for a person. */
#include "diagnosis.h"

#include "nccld/line.h"
#include "nccld/output.h"

#include <inttypes.h>
#include <stdio.h>

#define QUOTE_LIMIT 200
#define JOBS_NAMED 10
/* More jobs than this get a line each. */
#define JOBS_IN_FULL 10

static const enum colour verdict_colours[] = {
    [VERDICT_CLEAN] = COLOUR_GREEN,
    [VERDICT_DEGRADED] = COLOUR_YELLOW,
    [VERDICT_UNKNOWN] = COLOUR_YELLOW,
    [VERDICT_FAILED] = COLOUR_RED,
};

static void print_row(const char *label, const char *text)
{
    if (!text)
        return;
    printf("%s%-8s%s ", colour(COLOUR_BOLD), label, colour(COLOUR_RESET));
    print_text_line("%s", text);
}

static void print_evidence(const struct evidence *evidence)
{
    struct span text = span_of(evidence->text);
    struct line line;

    if (text.size && text.data[0] != '#' && line_parse(text, &line))
        text = line.message;
    printf("%9s%s", "", colour(COLOUR_DIM));
    print_text(span_of(evidence->file));
    printf(":%" PRIu64 "%s  ", evidence->line, colour(COLOUR_RESET));
    print_text(span_first(text, QUOTE_LIMIT));
    puts(text.size > QUOTE_LIMIT ? "..." : "");
}

static void print_explanations(const struct report *report)
{
    size_t number = 0;

    FOR_EACH (const struct finding, finding, report->explanations) {
        char label[24];

        snprintf(label, sizeof label, "#%zu", ++number);
        print_row(label, finding->summary);
        printf("%9s%s, from the rule %s; %s, strength: %s\n", "", kinds[finding->kind].id,
               finding->rule, severity_names[finding->severity], strength_names[finding->strength]);
        printf("%9s%s, because %s\n", "", standing_names[finding->standing], finding->why);
    }
}

static void print_report(const struct report *report)
{
    const struct finding *first = list_first(&report->findings);

    print_text(span_of(report->title));
    printf(": %s%s%s   ", colour(verdict_colours[report->verdict]), verdict_names[report->verdict],
           colour(COLOUR_RESET));
    print_text_line("%s", report->coverage);
    FOR_EACH (const struct finding, finding, report->findings) {
        print_row(finding->is_cause ? "cause" : severity_names[finding->severity],
                  finding->summary);
        FOR_EACH (const struct evidence, evidence, finding->evidence)
            print_evidence(evidence);
        if (finding == first)
            print_row("then", report->aftermath);
        if (finding->shows_next)
            print_row("next", finding->next);
    }
    print_row("last", report->last_words);
    print_row("collect", report->advice);
}

/* "2 failed (23_1, 23_3)" */
static void print_jobs_with(const struct diagnosis *diagnosis, enum verdict verdict,
                            const char **separator)
{
    struct buffer labels = {0};
    size_t count = 0;

    FOR_EACH (const struct job_report, job, diagnosis->jobs)
        if (job->verdict == verdict && count++ < JOBS_NAMED)
            buffer_printf(&labels, "%s%s", labels.size ? ", " : " (", job->label);
    buffer_append(&labels, count > JOBS_NAMED ? SPAN(", ...)") : SPAN(")"));
    if (count) {
        printf("%s%zu %s%s%s", *separator, count, colour(verdict_colours[verdict]),
               verdict_names[verdict], colour(COLOUR_RESET));
        if (verdict != VERDICT_CLEAN)
            print_text(buffer_span(&labels));
        *separator = ", ";
    }
    buffer_free(&labels);
}

/* Only where the steps' own verdicts leave the reader to add up. */
static void print_totals(const struct diagnosis *diagnosis)
{
    const struct job_report *first = list_first(&diagnosis->jobs);
    const char *separator = ": ";

    if (diagnosis->jobs.count > 1) {
        printf("\n%zu jobs", diagnosis->jobs.count);
        for (int verdict = VERDICT_FAILED; verdict >= VERDICT_CLEAN; verdict--)
            print_jobs_with(diagnosis, (enum verdict)verdict, &separator);
        putchar('\n');
    } else if (first && first->was_requeued) {
        printf("\njob %s: %s%s%s   Slurm ran it again after an attempt failed\n", first->label,
               colour(verdict_colours[first->verdict]), verdict_names[first->verdict],
               colour(COLOUR_RESET));
    }
}

/* The first finding of the job's gravest report, or NULL. */
static const struct finding *find_main_finding(const struct job_report *job)
{
    const struct report *gravest = NULL;

    FOR_EACH (const struct report, report, job->reports)
        if (report->findings.count && (!gravest || report->verdict > gravest->verdict))
            gravest = report;
    return gravest ? list_first(&gravest->findings) : NULL;
}

static void print_job_line(const struct job_report *job)
{
    const struct finding *finding = find_main_finding(job);

    printf("%s%-8s%s ", colour(verdict_colours[job->verdict]), verdict_names[job->verdict],
           colour(COLOUR_RESET));
    if (finding && job->verdict != VERDICT_CLEAN)
        print_text_line("%s  %s: %s", job->label, kinds[finding->kind].id, finding->summary);
    else
        print_text_line("%s", job->label);
}

void print_diagnosis(const struct diagnosis *diagnosis)
{
    bool needs_gap = false;

    if (diagnosis->jobs.count > JOBS_IN_FULL && !diagnosis->explains) {
        FOR_EACH (const struct job_report, job, diagnosis->jobs)
            print_job_line(job);
        print_totals(diagnosis);
        return;
    }
    FOR_EACH (const struct report, report, diagnosis->reports) {
        if (report->is_part_of_another)
            continue;
        if (needs_gap)
            putchar('\n');
        print_report(report);
        if (diagnosis->explains) {
            printf("\nThe rules found %zu candidate%s.\n", report->explanations.count,
                   plural(report->explanations.count));
            print_explanations(report);
        }
        needs_gap = report->findings.count || diagnosis->explains;
    }
    print_totals(diagnosis);
}
