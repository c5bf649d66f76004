/*
 * What `nccld show` prints: logs merged by time, with one line of each held.
 *
 *   merge.c    puts the logs' items in order, and prints them
 *   log.c      one log's lines and records, as items with a time, task, host and level
 *   notes.c    records in words
 *   filter.c   which items pass
 */
#ifndef ANALYSIS_REPORT_LINES_LINES_H
#define ANALYSIS_REPORT_LINES_LINES_H

#include "analysis/input/chain.h"
#include "nccld/buffer.h"
#include "nccld/host_set.h"
#include "nccld/level.h"
#include "nccld/reader.h"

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

/* notes.c: adds to `note`. False if the record, by itself, tells a person nothing. */
bool describe_record(const struct reader_entry *entry, struct buffer *note);

#define SHOW_PID_SLOTS 251

struct show_log {
    struct chain chain;
    struct show_item item; /* Lasts until the next show_log_next. */
    bool has_item;
    bool saw_nccl;

    bool is_ours; /* By its name, or by a `step` record. */
    struct buffer note;
    struct buffer host, node; /* Of that record. */
    int64_t restart;
    /* A line with no prefix goes on with the message before it. */
    enum level last_level;
    struct buffer last_host;
    /* By pid: processes whose last line was shown, as its `repeat` then is. */
    int64_t shown_pids[SHOW_PID_SLOTS];
    size_t shown_pid_count;
};

/* `file` is its first. The caller begins the chain. */
void show_log_begin(struct show_log *log, const struct target_file *file);
/* Moves `item` to the next one that passes. False if there is none for now. */
bool show_log_next(struct show_log *log, const struct show_filter *filter);
void show_log_free(struct show_log *log);

struct show {
    struct show_filter filter;
    bool follow;
    bool raw, json;
    struct show_log *logs;
    size_t count;
    uint64_t shown;
};

/* Adds the logs that are new, and offers the others their new parts. */
void show_add_logs(struct show *show, const struct target *target);
/* Prints up to `most` of the items that the logs hold now. True if there are more. */
bool show_merge(struct show *show, uint64_t most);

#endif
