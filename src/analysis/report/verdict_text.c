/* Prints the few lines that end a failed job's stderr. sources/scan.c knows how each begins. */
#include "diagnosis.h"

#include "nccld/output.h"

#include <stdio.h>
#include <string.h>

#define PLAIN_IN_SHELL "%+,-./0123456789:@ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"

static void append_shell_word(const char *word, struct buffer *out)
{
    const char *quote = word[strspn(word, PLAIN_IN_SHELL)] ? "'" : "";

    buffer_append(out, span_of(quote));
    for (const char *at = word; *at; at++)
        buffer_append_printable(out, *at == '\'' ? SPAN("'\\''") : (struct span){at, 1});
    buffer_append(out, span_of(quote));
}

static void append_command(const char *name, const struct verdict_context *context,
                           struct buffer *out)
{
    buffer_printf(out, "nccld: more: nccld %s %s", name, context->target);
    if (!context->own_dir)
        return;
    buffer_append(out, SPAN(" --dir "));
    append_shell_word(context->own_dir, out);
}

void append_late_verdict(const struct verdict_context *context, struct buffer *out)
{
    buffer_printf(out, "nccld: job %s failed: there was no time to find out why\n",
                  context->target);
    append_command("diagnose", context, out);
    buffer_append(out, SPAN("\n"));
}

/* The logs of a job that was requeued hold its earlier attempts too. */
static const struct report *find_failure(const struct diagnosis *diagnosis, bool went_on,
                                         size_t *other_steps)
{
    const struct job_report *job = list_first(&diagnosis->jobs);
    const struct report *first = NULL;

    FOR_EACH (const struct report, report, diagnosis->reports) {
        if (report->verdict != VERDICT_FAILED || is_of_earlier_attempt(job, report))
            continue;
        if (!report->findings.count || (went_on && report->is_bare_exit))
            continue;
        if (!first)
            first = report;
        else if (is_launched_step(report->step))
            ++*other_steps;
    }
    return first;
}

static bool shows_nccl(const struct diagnosis *diagnosis)
{
    FOR_EACH (const struct report, report, diagnosis->reports)
        if (report->shows_nccl)
            return true;
    return false;
}

static void print_line(const char *start, const char *text)
{
    fputs(start, stdout);
    print_text(span_of(text));
    putchar('\n');
}

static void print_commands(const struct report *report, const struct verdict_context *context)
{
    struct buffer line = {0};

    if (report->lacks_logs) {
        append_command("gather", context, &line);
        buffer_printf(&line, " -o logs-%s && nccld diagnose logs-%s", context->target,
                      context->target);
    } else {
        append_command("diagnose", context, &line);
    }
    puts(buffer_text(&line));
    buffer_free(&line);
}

void print_diagnosis_in_brief(const struct diagnosis *diagnosis,
                              const struct verdict_context *context)
{
    size_t other_steps = 0;
    const struct report *report = find_failure(diagnosis, context->went_on, &other_steps);

    /* The user of such a job can see its error already. */
    if (!report || (!context->has_several_nodes && !shows_nccl(diagnosis)))
        return;

    const struct finding *finding = list_first(&report->findings);
    printf("nccld: job %s failed", context->target);
    print_line(context->went_on ? ", though its script went on: " : ": ", finding->summary);
    if (finding->next[0])
        print_line("nccld: next: ", finding->next);
    if (other_steps)
        printf("nccld: also: %s failed\n", other_steps > 1 ? "other steps" : "another step");
    print_commands(report, context);
}
