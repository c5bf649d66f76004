/* The pieces of which every command makes its JSON. */
#ifndef ANALYSIS_REPORT_JSON_H
#define ANALYSIS_REPORT_JSON_H

#include "nccld/containers.h"
#include "nccld/output.h"

#include <jansson.h>

#define JSON_FORMAT 1

struct finding;

/* A JSON string of any bytes: those that are not UTF-8 become U+FFFD. */
json_t *json_span(struct span text);
json_t *json_text(const void *text);
/* The same, or null for NULL and for an empty text. */
json_t *json_text_or_null(const char *text);
json_t *json_list(const struct list *items, json_t *(*item_json)(const void *item));
/* Takes an int64_t. */
json_t *json_number_at(const void *number);
/* null for a negative number, which stands for an unknown one. */
json_t *json_known(int64_t number);
/* Each null if unknown. A step is a string, such as "0" or "batch". */
json_t *json_time(int64_t wall_ms);
json_t *json_step(int64_t step);
/* diagnosis_json.c: the summary begins with `title`, unless that is NULL. */
json_t *finding_json(const struct finding *finding, int64_t job, int64_t step, const char *title);
/* Prints `value` on stdout, and releases it. */
void print_json(json_t *value);

#endif
