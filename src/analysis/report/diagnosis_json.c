/* Prints a diagnosis as JSON. A key that was released is never removed. */
#include "diagnosis.h"
#include "json.h"

static json_t *evidence_json(const void *item)
{
    const struct evidence *line = item;

    return json_pack("{s:o, s:I, s:o}", "file", json_text(line->file), "line",
                     (json_int_t)line->line, "text", json_text(line->text));
}

json_t *finding_json(const struct finding *finding, int64_t job, int64_t step, const char *title)
{
    struct buffer summary = {0};

    if (title)
        buffer_printf(&summary, "%s: ", title);
    buffer_append(&summary, span_of(finding->summary));

    json_t *object = must(json_object());
    json_object_set_new(object, "kind", json_string(kinds[finding->kind].id));
    json_object_set_new(object, "severity", json_string(severity_names[finding->severity]));
    json_object_set_new(object, "hosts", json_list(&finding->hosts, json_text));
    json_object_set_new(object, "tasks", json_list(&finding->tasks, json_number_at));
    json_object_set_new(object, "summary", json_span(buffer_span(&summary)));
    json_object_set_new(object, "next", json_text(finding->next));
    json_object_set_new(object, "evidence", json_list(&finding->evidence, evidence_json));
    json_object_set_new(object, "job", json_known(job));
    json_object_set_new(object, "step", json_step(step));
    json_object_set_new(object, "time", json_time(finding->time_ms));
    json_object_set_new(object, "ranks", json_list(&finding->ranks, json_number_at));
    json_object_set_new(object, "class", json_string(class_names[finding->class]));
    buffer_free(&summary);
    return object;
}

static json_t *candidates_json(const struct report *report)
{
    json_t *array = must(json_array());

    FOR_EACH (const struct finding, explanation, report->explanations) {
        json_t *object = finding_json(explanation, report->job, report->step, NULL);

        json_object_set_new(object, "rule", json_string(explanation->rule));
        json_object_set_new(object, "strength", json_string(strength_names[explanation->strength]));
        json_object_set_new(object, "standing", json_string(standing_names[explanation->standing]));
        json_object_set_new(object, "why", json_string(explanation->why));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *job_json(const void *item)
{
    const struct job_report *job = item;

    return json_pack("{s:o, s:o, s:s}", "id", json_text(job->label), "job", json_known(job->id),
                     "verdict", verdict_names[job->verdict]);
}

void print_diagnosis_as_json(const struct diagnosis *diagnosis, enum verdict verdict)
{
    json_t *findings = must(json_array());
    json_t *steps = must(json_array());

    FOR_EACH (const struct report, report, diagnosis->reports) {
        json_t *step = must(
            json_pack("{s:o, s:o, s:o, s:s, s:o}", "job", json_known(report->job), "step",
                      json_step(report->step), "restart", json_known(report->restart), "verdict",
                      verdict_names[report->verdict], "coverage", json_text(report->coverage)));

        if (diagnosis->explains)
            json_object_set_new(step, "candidates", candidates_json(report));
        json_array_append_new(steps, step);
        FOR_EACH (const struct finding, finding, report->findings)
            json_array_append_new(
                findings, finding_json(finding, report->job, report->step,
                                       diagnosis->reports.count > 1 ? report->title : NULL));
    }
    print_json(json_pack("{s:i, s:s, s:o, s:o, s:o}", "format", JSON_FORMAT, "verdict",
                         verdict_names[verdict], "findings", findings, "steps", steps, "jobs",
                         json_list(&diagnosis->jobs, job_json)));
}
