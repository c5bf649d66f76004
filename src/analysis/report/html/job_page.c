/* Prints a diagnosis as a page. */
#include "job_page.h"

#include "html.h"
#include "nccld/output.h"

#include <stdio.h>

static const char page_style[] =
    "article+article,#others{border-top:3px double "
    "var(--line);margin-top:2.5rem;padding-top:1.5rem}"
    "header p{margin:0}.note{font-size:13px;margin:.4rem 0}"
    ".finding{background:var(--panel);border-left:4px solid var(--line);margin:1rem 0 0;"
    "padding:.7rem 1rem;display:grid;grid-template-columns:4.5rem minmax(0,1fr);gap:.3rem .7rem;"
    "align-items:baseline}"
    ".finding.error{border-color:var(--bad)}.finding.warning{border-color:var(--doubt)}"
    "dt{color:var(--faint)}dt::first-letter{text-transform:uppercase}dd{margin:0}"
    "header+.finding .summary{font-size:1.2rem;font-weight:600}"
    "figure{margin:0 0 1rem;border:1px solid var(--line)}"
    "figcaption{background:var(--panel);padding:.3rem .7rem;font-weight:600}"
    ".line{display:flex;gap:.7rem;padding:0 .7rem;color:var(--faint);white-space:pre-wrap}"
    ".line span:first-child{flex:none;min-width:7ch;text-align:right}"
    ".cited{background:var(--panel);color:var(--text);font-weight:700;"
    "box-shadow:inset 4px 0 var(--bad)}"
    "table{width:100%;table-layout:fixed;font-size:14px}th{overflow-wrap:anywhere}"
    "tbody th{font-weight:400}.differs{background:var(--panel)}.differs th{font-weight:700}"
    ".ranks thead th:nth-child(2){width:55%}"
    "#others thead th:not(:last-child){width:20%}";

static const char *const verdict_classes[] = {
    [VERDICT_CLEAN] = "good",
    [VERDICT_DEGRADED] = "doubt",
    [VERDICT_UNKNOWN] = "doubt",
    [VERDICT_FAILED] = "bad",
};

void print_omitted(size_t count, const char *noun, const char *command)
{
    if (count)
        printf("<p class=\"faint omitted\">Left out: %zu more %s%s. <code>nccld %s</code> prints "
               "them all.</p>\n",
               count, noun, plural(count), command);
}

static void print_header(const struct step *step, const struct report *report)
{
    printf("<header><h1>%s: <span class=\"%s\">%s</span>%s</h1><p>",
           html_escape(report->title, NAME_BYTES), verdict_classes[report->verdict],
           verdict_names[report->verdict],
           step->outcome == OUTCOME_RUNNING ? ", and not ended" : "");
    if (span_of(step->header.name).size)
        printf("<b class=\"name\">%s</b>", html_escape(step->header.name, NAME_BYTES));
    if (span_of(step->header.user).size)
        printf(" by <b class=\"user\">%s</b>", html_escape(step->header.user, NAME_BYTES));
    printf("</p><p class=\"faint\">%s</p></header>\n", html_escape(report->coverage, LINE_BYTES));
}

static void print_entry(const char *label, const char *class, const char *text)
{
    if (text)
        printf("<dt>%s</dt><dd class=\"%s\">%s</dd>\n", label, class,
               html_escape(text, SENTENCE_BYTES));
}

static void print_finding(const struct report *report, const struct finding *finding)
{
    const char *label = severity_names[finding->severity];
    bool is_first = finding == list_first(&report->findings);

    printf("<dl class=\"finding %s\">", finding->severity == SEVERITY_NOTE ? "" : label);
    if (finding->is_cause || (is_first && report->verdict == VERDICT_FAILED))
        label = "cause";
    print_entry(label, "summary", finding->summary);
    if (is_first)
        print_entry("then", "then", report->aftermath);
    if (finding->shows_next) {
        print_entry("next", "next", finding->next);
        printf("<dt>kind</dt><dd><code>%s</code>, of the class <code>%s</code></dd>",
               kinds[finding->kind].id, class_names[finding->class]);
    }
    puts("</dl>");
}

static void print_findings(const struct report *report)
{
    size_t shown = 0;

    for (; shown < report->findings.count && shown < FINDING_LIMIT; shown++)
        print_finding(report, report->findings.items[shown]);
    print_omitted(report->findings.count - shown, "finding", "diagnose");
    if (report->advice) {
        printf("<dl class=\"finding\">");
        print_entry("collect", "collect", report->advice);
        puts("</dl>");
    } else if (!shown && report->verdict == VERDICT_CLEAN) {
        puts("<p>These logs show no fault.</p>");
    }
}

/* An administrator drains a suspect, and a program's fault is none of its host's. */
static const char *label_suspects(const struct report *report)
{
    const struct finding *first = list_first(&report->findings);

    if (first && first->class == CLASS_PROGRAM)
        return "the program failed here";
    return "suspect";
}

/* A suspect may be known only from a peer's complaint, and be none of the step's hosts. */
static struct list find_hosts(const struct step *step, const struct list *names)
{
    struct list hosts = {0};

    FOR_EACH (const char, name, *names) {
        struct host *host = step_find_host(step, span_of(name));

        list_add_once(step->arena, &hosts, host ? host : host_new(step, span_of(name)));
    }
    return hosts;
}

char *draft_article(const struct job *job, const struct step *step, const struct report *report)
{
    const struct finding *first = list_first(&report->findings);
    struct list names = {0};
    char *markup;

    if (first && first->severity != SEVERITY_NOTE)
        names = first->hosts;

    struct list suspects = find_hosts(step, &names);
    html_begin_draft(&markup);
    puts("<article>");
    print_header(step, report);
    print_findings(report);
    print_timeline(step, &suspects, label_suspects(report));
    print_ranks(step, report);
    print_excerpts(job, step, report);
    print_comparison(step, &suspects, fold_host_names(step->arena, &names));
    puts("</article>");
    html_end_draft();
    return markup;
}

static void print_others(const struct list *others)
{
    size_t shown = 0;

    if (!others->count)
        return;
    puts("<section id=\"others\"><h1>Other steps</h1>\n"
         "<table><thead><tr><th>Step</th><th>Verdict</th><th>Finding</th></tr></thead><tbody>");
    for (; shown < others->count && shown < LISTED_REPORT_LIMIT; shown++) {
        const struct report *report = others->items[shown];
        const struct finding *first = list_first(&report->findings);

        printf("<tr><th>%s</th><td><span class=\"%s\">%s</span></td><td>%s</td></tr>\n",
               html_escape(report->title, NAME_BYTES), verdict_classes[report->verdict],
               verdict_names[report->verdict],
               html_escape(first ? first->summary : report->coverage, ROW_BYTES));
    }
    puts("</tbody></table>");
    print_omitted(others->count - shown, "step", "diagnose");
    puts("</section>");
}

void print_diagnosis_as_html(const struct diagnosis *diagnosis)
{
    const struct report *first = list_first(&diagnosis->reports);
    struct arena arena = {0};
    struct list others = {0};

    if (!first)
        return;

    html_begin(arena_printf(&arena, "%s: %s", html_escape(first->title, NAME_BYTES),
                            verdict_names[first->verdict]),
               arena_printf(&arena, "%s%s", page_style, timeline_style));
    /* After the first report, a clean one is worth only a row. */
    FOR_EACH (const struct report, report, diagnosis->reports)
        if (report->article && (report == first || report->verdict != VERDICT_CLEAN))
            fputs(report->article, stdout);
        else
            list_add(&arena, &others, report);
    print_others(&others);
    html_end();
    arena_free(&arena);
}
