/* Which lines `show` shows. */
#ifndef ANALYSIS_REPORT_LINES_FILTER_H
#define ANALYSIS_REPORT_LINES_FILTER_H

#include "nccld/host_set.h"
#include "nccld/level.h"

#include <regex.h>

/* A line, or a note made from a record. */
struct show_item {
    struct span text;
    bool is_note;
    enum level level;                  /* A note's is WARN. */
    struct span host, node, line_host; /* The names that its host goes by. */
    int64_t task;                      /* Or -1. */
    int64_t job, step;                 /* Each -1 if unknown. */
    int64_t time_ms;
    bool dated; /* A record gave the time and the task, so the text does not show them. */
};

/* As typed; NULL where not given. */
struct show_choices {
    const char *hosts, *tasks, *level, *pattern;
    bool ignore_case;
};

struct show_filter {
    bool notes;
    bool other_lines; /* Those of a job's output that are not NCCL's. */
    struct host_set hosts;
    struct span tasks;
    enum level level;
    bool has_pattern;
    regex_t pattern;
};

/* Returns NULL, or what is wrong with a choice. */
const char *show_filter_parse(const struct show_choices *choices, struct show_filter *filter);
bool show_filter_passes(const struct show_filter *filter, const struct show_item *item);

#endif
