/* What `show` has to show of one log: its lines, and the records that a person should see. */
#ifndef ANALYSIS_REPORT_LINES_LOG_H
#define ANALYSIS_REPORT_LINES_LOG_H

#include "analysis/input/chain.h"
#include "filter.h"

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

#endif
