/* Prints a period's report as JSON. A key that was released is never removed. */
#include "analysis/report/print.h"

#include "analysis/report/json.h"

static json_t *failure_json(const void *item)
{
    const struct failure *failure = item;
    json_t *object = finding_json(failure->finding, failure->job->id, failure->step, NULL);

    if (failure->finding->time_ms == NO_TIME)
        json_object_set_new(object, "time", json_time(failure->time_ms));
    json_object_set_new(object, "restart", json_known(failure->restart));
    json_object_set_new(object, "user", json_text(failure->job->user->name));
    return object;
}

static json_t *host_json(const void *item)
{
    const struct period_host *host = item;
    json_t *names = must(json_array());
    json_t *ids = must(json_array());

    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (host->kinds >> kind & 1)
            json_array_append_new(names, json_string(kinds[kind].id));
    FOR_EACH (const struct period_job, job, host->held)
        json_array_append_new(ids, json_integer(job->id));
    return must(json_pack(
        "{s:s, s:I, s:I, s:I, s:I, s:o, s:b, s:s?, s:o}", "host", host->name, "jobs",
        (json_int_t)host->visits.count, "failed", (json_int_t)host->failed, "blamed",
        (json_int_t)host->blamed, "users", (json_int_t)host->user_count, "kinds", names, "suspect",
        host->suspicion == SUSPICION_SUSPECT, "reason", host->reason, "job_ids", ids));
}

void print_period_as_json(struct period *period)
{
    print_json(json_pack(
        "{s:i, s:o, s:I, s:I, s:o, s:o, s:o, s:o}", "format", JSON_FORMAT, "since",
        json_time(period->since_ms), "steps", (json_int_t)period->step_count, "unread_jobs",
        (json_int_t)period->unread_count, "unasked", json_list(&period->unasked, json_text),
        "failures", json_list(&period->failures, failure_json), "hosts",
        json_list(&period->hosts, host_json), "hangs", json_list(&period->hangs, failure_json)));
}
