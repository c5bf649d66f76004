/* A period's page: the suspects, failures by day and class, and hosts against days. */
#include "analysis/report/print.h"

#include "html.h"
#include "nccld/clock.h"
#include "nccld/output.h"

#include <stdio.h>

/* These keep the page readable, and under 2 MB. A longer period gets several days in a column. */
#define MOST_COLUMNS 16
#define MOST_HOSTS 600
#define MOST_FAILURES 200
#define LONGEST_NAME 64
#define LONGEST_SUMMARY 300
/* The hosts beyond these are behind a click. */
#define OPEN_HOSTS 30

static const char style[] =
    ".number,.days td{text-align:right;white-space:nowrap}.days th{white-space:nowrap}"
    ".grid td,.grid thead th+th{text-align:center;padding:.2rem .45rem}"
    ".grid td{border-left:1px solid var(--line)}"
    ".bar{display:inline-block;height:.7em;margin-left:.4em;background:var(--info)}"
    ".days:not(.grid) td{text-align:left}"
    ".f{background:var(--panel);color:var(--doubt);font-weight:700}"
    ".b{background:var(--bad);color:var(--page);font-weight:700}"
    ".wide{min-width:44rem}.kinds{min-width:8rem}.name{white-space:nowrap}summary{cursor:pointer;"
    "margin:.5rem 0}";

struct columns {
    int64_t first_day, days_each;
    size_t count;
};

/* From the first day that has a job, so that a long period does not begin with empty columns. */
static struct columns choose_columns(const struct period *period)
{
    int64_t last_day = period->now_ms / DAY_MS;
    int64_t first_day = last_day;

    FOR_EACH (const struct period_job, job, period->jobs)
        first_day = MIN(first_day, job->time_ms / DAY_MS);
    FOR_EACH (const struct failure, failure, period->failures)
        first_day = MIN(first_day, failure->time_ms / DAY_MS);

    int64_t days_each = (last_day - first_day) / MOST_COLUMNS + 1;
    return (struct columns){first_day, days_each, (size_t)((last_day - first_day) / days_each) + 1};
}

static size_t column_of(const struct columns *columns, int64_t time_ms)
{
    size_t column = (size_t)((time_ms / DAY_MS - columns->first_day) / columns->days_each);

    return MIN(column, columns->count - 1);
}

/* "03-01" */
static void print_day(const struct columns *columns, size_t column)
{
    int64_t day = columns->first_day + (int64_t)column * columns->days_each;

    printf("<th>%.5s</th>", CLOCK_TEXT(day * DAY_MS) + strlen("2026-"));
}

static const char *say_minute(struct period *period, int64_t time_ms)
{
    return arena_printf(&period->arena, "%.10s %.5s", CLOCK_TEXT(time_ms),
                        CLOCK_TIME_OF_DAY(time_ms));
}

/* On a narrow screen it scrolls by itself. */
static void begin_table(const char *id, const char *headings)
{
    printf("<div class=\"scroll\"><table class=\"wide\" id=\"%s\"><tr>%s\n", id, headings);
}

static void print_opening(struct period *period)
{
    size_t suspects = 0;

    FOR_EACH (const struct period_host, host, period->hosts)
        suspects += host->suspicion == SUSPICION_SUSPECT;
    if (suspects)
        printf("<h1 class=\"bad\">%zu %s breaking jobs</h1>\n", suspects,
               suspects == 1 ? "host keeps" : "hosts keep");
    else
        puts("<h1>No host is a suspect</h1>");
    printf("<p>From %s to %s<span>, %s</span>.</p>\n", say_minute(period, period->since_ms),
           say_minute(period, period->now_ms), html_escape(say_totals(period), SIZE_MAX));
}

static void print_reasons(struct period *period)
{
    const struct period_host *first = list_first(&period->hosts);
    size_t shown = 0;

    if (!first || first->suspicion == SUSPICION_NONE)
        return;
    begin_table("reasons", "<th>Host<th>Standing<th>Why<th>Kinds<th>Jobs");
    FOR_EACH (const struct period_host, host, period->hosts) {
        if (host->suspicion == SUSPICION_NONE || shown++ == MOST_HOSTS)
            break;
        printf("<tr><th class=\"name\">%s</th>", html_escape(host->name, SIZE_MAX));
        if (host->suspicion == SUSPICION_SUSPECT)
            printf("<td class=\"bad name\">suspect</td>");
        else
            printf("<td class=\"doubt name\">worth a look</td>");
        printf("<td>%s</td><td class=\"kinds\">%s</td><td>%s</td>",
               html_escape(host->reason, SIZE_MAX), say_kinds(period, host),
               html_escape(say_held_jobs(period, host), SIZE_MAX));
    }
    puts("</table></div>");
}

static void print_days(const struct period *period, const struct columns *columns)
{
    const double widest_em = 5;
    size_t counts[MOST_COLUMNS][CLASS_COUNT] = {{0}};
    size_t most = 1;

    FOR_EACH (const struct failure, failure, period->failures) {
        size_t count = ++counts[column_of(columns, failure->time_ms)][failure->finding->class];

        most = MAX(most, count);
    }
    puts("<h2>Failed steps by day and class</h2>\n<div class=\"scroll\"><table id=\"classes\" "
         "class=\"days\"><tr>");
    printf("<th>%s", columns->days_each > 1 ? "From day" : "Day");
    for (enum fault_class shown = CLASS_HARDWARE; shown < CLASS_COUNT; shown++)
        printf("<th>%s</th>", class_names[shown]);
    for (size_t column = 0; column < columns->count; column++) {
        fputs("\n<tr>", stdout);
        print_day(columns, column);
        for (enum fault_class shown = CLASS_HARDWARE; shown < CLASS_COUNT; shown++)
            printf("<td>%zu<span class=\"bar\" style=\"width:%.2fem\"></span>",
                   counts[column][shown], widest_em * (double)counts[column][shown] / (double)most);
    }
    puts("</table></div>");
}

static void print_causes(const struct period *period)
{
    puts("<h2>Failed steps by cause</h2>");
    begin_table("causes", "<th>Steps<th>Users<th>Class<th>Kind<th>What happened");
    FOR_EACH (const struct cause, cause, period->causes)
        printf("<tr><td class=\"number\">%zu<td class=\"number\">%zu<td class=\"name\">%s</td>"
               "<td class=\"name\">%s</td><td>%s</td>",
               cause->count, cause->users.count, class_names[cause->class], kinds[cause->kind].id,
               html_escape(kinds[cause->kind].what, SIZE_MAX));
    puts("</table></div>");
}

static void print_host_row(const struct period_host *host, const struct columns *columns)
{
    struct {
        size_t jobs, failed, blamed;
    } cells[MOST_COLUMNS] = {{0}};

    FOR_EACH (const struct visit, visit, host->visits) {
        size_t column = column_of(columns, visit->job->time_ms);

        cells[column].jobs++;
        cells[column].failed += visit->failed;
        cells[column].blamed += visit->blamed;
    }
    printf("\n<tr><th>%s", html_escape(host->name, SIZE_MAX));
    if (host->suspicion == SUSPICION_SUSPECT)
        fputs(" <span class=\"bad\">suspect</span>", stdout);
    for (size_t i = 0; i < columns->count; i++) {
        if (cells[i].blamed)
            printf("<td class=\"b\">%zu/%zu !", cells[i].failed, cells[i].jobs);
        else if (cells[i].failed > 1 && 2 * cells[i].failed >= cells[i].jobs)
            printf("<td class=\"f\">%zu/%zu", cells[i].failed, cells[i].jobs);
        else if (cells[i].jobs)
            printf("<td class=\"faint\">%zu/%zu", cells[i].failed, cells[i].jobs);
        else
            fputs("<td>", stdout);
    }
}

static void print_grid(const struct period *period, const struct columns *columns, size_t first,
                       size_t end)
{
    fputs("<div class=\"scroll\"><table class=\"days grid\"><thead><tr><th>Host", stdout);
    for (size_t column = 0; column < columns->count; column++)
        print_day(columns, column);
    fputs("<tbody>", stdout);
    for (size_t i = first; i < end && i < period->hosts.count; i++)
        print_host_row(period->hosts.items[i], columns);
    puts("</table></div>");
}

static void print_hosts(const struct period *period, const struct columns *columns)
{
    size_t count = period->hosts.count;

    puts("<h2>Hosts against days</h2>\n<p class=\"faint\">2/9 means that two of the nine jobs that "
         "ended on the host failed. "
         "Bold means that half or more did, and ! that the host was blamed for hardware.");
    if (columns->days_each > 1)
        printf("Each column is %d days, from the one shown.", (int)columns->days_each);
    puts("</p>");
    print_grid(period, columns, 0, OPEN_HOSTS);
    if (count <= OPEN_HOSTS)
        return;
    printf("<details><summary>The other %zu host%s</summary>\n", count - OPEN_HOSTS,
           plural(count - OPEN_HOSTS));
    print_grid(period, columns, OPEN_HOSTS, MOST_HOSTS);
    if (count > MOST_HOSTS)
        printf("<p>The last %zu are left out; --json has them.</p>", count - MOST_HOSTS);
    puts("</details>");
}

static void print_failures(struct period *period, const char *heading, const char *id,
                           const struct list *failures)
{
    printf("<h2>%s</h2>", heading);
    begin_table(id, "<th>Time<th>Step<th>User<th>Class<th>First finding");
    for (size_t i = 0; i < failures->count && i < MOST_FAILURES; i++) {
        const struct failure *failure = failures->items[i];

        printf("\n<tr><td class=\"name\">%s<td class=\"name\">%s</td><td class=\"name\">%s",
               say_minute(period, failure->time_ms), html_escape(failure->title, LONGEST_NAME),
               html_escape(failure->job->user->name, LONGEST_NAME));
        printf("<td class=\"name\">%s</td><td>%s", class_names[failure->finding->class],
               html_escape(failure->finding->summary, LONGEST_SUMMARY));
    }
    puts("</table></div>");
    if (failures->count > MOST_FAILURES)
        printf("<p>%zu earlier ones are left out; --json has them.</p>\n",
               failures->count - MOST_FAILURES);
}

void print_period_as_page(struct period *period)
{
    struct columns columns = choose_columns(period);

    html_begin("nccld report", style);
    print_opening(period);
    print_reasons(period);
    if (period->hangs.count)
        print_failures(period, "Hanging now", "hangs", &period->hangs);
    if (period->failures.count) {
        print_days(period, &columns);
        print_causes(period);
    }
    if (period->hosts.count)
        print_hosts(period, &columns);
    if (period->failures.count)
        print_failures(period, "Latest failures", "failures", &period->failures);
    html_end();
}
