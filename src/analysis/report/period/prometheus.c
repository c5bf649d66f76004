/*
 * Prints a period's report for node_exporter's textfile collector. All are gauges, since the period
 * moves. No label holds a user's text, so none needs escaping.
 */
#include "analysis/report/print.h"

#include <stdio.h>

static void begin_metric(const char *name, const char *help)
{
    printf("# HELP nccld_%s %s\n# TYPE nccld_%s gauge\n", name, help, name);
}

static void print_metric(const char *name, const char *help, size_t value)
{
    begin_metric(name, help);
    printf("nccld_%s %zu\n", name, value);
}

static const struct {
    const char *name, *help;
} host_metrics[] = {
    {"host_jobs", "Jobs that ran on the host in the period."},
    {"host_failed_jobs", "Those of them that failed, for any reason."},
    {"host_blamed_jobs", "Those of them in which the host was blamed for hardware."},
    {"host_suspect", "1 if the host keeps breaking jobs, and else 0."},
};

static size_t value_of(const struct period_host *host, size_t metric)
{
    const size_t values[COUNT_OF(host_metrics)] = {host->visits.count, host->failed, host->blamed,
                                                   host->suspicion == SUSPICION_SUSPECT};

    return values[metric];
}

void print_period_as_metrics(struct period *period)
{
    print_metric("report_timestamp_seconds", "When the report was made.",
                 (size_t)period->now_ms / 1000);
    print_metric("report_period_seconds", "How far back the report looks.",
                 (size_t)(period->now_ms - period->since_ms) / 1000);
    print_metric("steps", "Steps that have logs in the period.", period->step_count);
    print_metric("unread_jobs", "Jobs whose logs could not be read.", period->unread_count);
    print_metric("unasked_services", "How many of slurmctld and slurmdbd could not be asked.",
                 period->unasked.count);
    begin_metric("failed_steps", "Steps that failed in the period, by their first finding.");
    FOR_EACH (const struct cause, cause, period->causes)
        printf("nccld_failed_steps{class=\"%s\",kind=\"%s\"} %zu\n", class_names[cause->class],
               kinds[cause->kind].id, cause->count);
    for (size_t i = 0; i < COUNT_OF(host_metrics); i++) {
        begin_metric(host_metrics[i].name, host_metrics[i].help);
        FOR_EACH (const struct period_host, host, period->hosts)
            printf("nccld_%s{host=\"%s\"} %zu\n", host_metrics[i].name, host->name,
                   value_of(host, i));
    }
}
