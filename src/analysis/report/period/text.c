/* Prints a period's report for a person. */
#include "analysis/report/print.h"

#include "nccld/clock.h"
#include "nccld/output.h"

#include <stdio.h>

#define LATEST_FAILURES 10
#define LATEST_JOBS 10
#define HOSTS_TO_LOOK_AT 20
#define MINUTE_TEXT_SIZE ((int)sizeof "2026-03-01T04:00" - 1)

const char *say_totals(struct period *period)
{
    struct buffer text = {0};

    buffer_printf(&text, "%zu step%s of %zu job%s ran on %zu host%s, and %zu failed",
                  period->step_count, plural(period->step_count), period->jobs.count,
                  plural(period->jobs.count), period->hosts.count, plural(period->hosts.count),
                  period->failures.count);
    if (period->unread_count)
        buffer_printf(&text, "; the logs of %zu more job%s could not be read", period->unread_count,
                      plural(period->unread_count));
    FOR_EACH (const char, sentence, period->unasked)
        buffer_printf(&text, ". The report %s", sentence);
    return arena_take(&period->arena, &text);
}

const char *say_kinds(struct period *period, const struct period_host *host)
{
    struct buffer text = {0};

    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (host->kinds >> kind & 1)
            buffer_printf(&text, "%s%s", text.size ? ", " : "", kinds[kind].id);
    return arena_take(&period->arena, &text);
}

const char *say_held_jobs(struct period *period, const struct period_host *host)
{
    size_t first = host->held.count - MIN(host->held.count, LATEST_JOBS);
    struct buffer text = {0};

    for (size_t i = first; i < host->held.count; i++)
        buffer_printf(&text, "%s%s", i > first ? ", " : "",
                      ((const struct period_job *)host->held.items[i])->label);
    if (first)
        buffer_printf(&text, " and %zu earlier", first);
    return arena_take(&period->arena, &text);
}

static void print_heading(const char *heading)
{
    printf("\n%s%s%s\n", colour(COLOUR_BOLD), heading, colour(COLOUR_RESET));
}

static void print_causes(const struct period *period)
{
    print_heading("STEPS  USERS  CLASS     KIND");
    FOR_EACH (const struct cause, cause, period->causes)
        printf("%5zu  %5zu  %-8s  %s\n", cause->count, cause->users.count,
               class_names[cause->class], kinds[cause->kind].id);
}

/* `command` lists those that are left out. */
static void print_latest(const char *heading, const struct list *failures, const char *command)
{
    print_heading(heading);
    for (size_t i = 0; i < failures->count && i < LATEST_FAILURES; i++) {
        const struct failure *failure = failures->items[i];

        print_text_line("%.*s  %s of %s: %s", MINUTE_TEXT_SIZE, CLOCK_TEXT(failure->time_ms),
                        failure->title, failure->job->user->name, failure->finding->summary);
    }
    if (failures->count > LATEST_FAILURES)
        printf("and %zu earlier; `%s` lists them\n", failures->count - LATEST_FAILURES, command);
}

static void print_host(struct period *period, const struct period_host *host)
{
    print_text_line("%-12s %s%s%s", host->name, host->reason, host->kinds ? ": " : "",
                    say_kinds(period, host));
    if (host->held.count)
        print_text_line("%13sjob%s %s", "", plural(host->held.count), say_held_jobs(period, host));
}

static void print_hosts(struct period *period)
{
    const struct period_host *first = list_first(&period->hosts);
    size_t looks = 0;

    print_heading(first && first->suspicion == SUSPICION_SUSPECT ? "Suspects"
                                                                 : "No host is a suspect.");
    FOR_EACH (const struct period_host, host, period->hosts) {
        if (host->suspicion == SUSPICION_LOOK && !looks++)
            print_heading("Worth a look");
        if (host->suspicion != SUSPICION_NONE && looks <= HOSTS_TO_LOOK_AT)
            print_host(period, host);
    }
    if (looks > HOSTS_TO_LOOK_AT)
        printf("and %zu more; --json lists them\n", looks - HOSTS_TO_LOOK_AT);
}

void print_period(struct period *period)
{
    print_text_line("Since %.*s UTC, %s.", MINUTE_TEXT_SIZE, CLOCK_TEXT(period->since_ms),
                    say_totals(period));
    if (period->failures.count) {
        print_causes(period);
        print_latest("Latest failures", &period->failures, "nccld ls --failed");
    }
    if (period->hangs.count)
        print_latest("Hanging now", &period->hangs, "nccld ls");
    if (period->step_count)
        print_hosts(period);
}

void print_suspects(struct period *period)
{
    const char *suspects = list_suspects(period);

    if (suspects[0])
        puts(suspects);
}
