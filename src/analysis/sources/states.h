/* What the sources remember from one line of a file to the next. Each starts as zeros, and a line
 * is known by its position. */
#ifndef ANALYSIS_SOURCES_STATES_H
#define ANALYSIS_SOURCES_STATES_H

#include "analysis/model/event.h"

struct source_states {
    /* python.c */
    struct table tracebacks; /* By subject. */
    uint64_t traceback_line; /* The last line that was part of any; 0 if there was none. */

    /* launchers.c */
    uint64_t block_line; /* The last line of the report on `worker`. */
    uint64_t time_line;  /* The last that gave a block's time, in seconds of the day. */
    int64_t block_s, earliest_block_s;
    struct subject worker;
    char worker_host[256];
    uint64_t jax_line; /* The last line of a list of tasks. */
    bool jax_have_died;

    /* remarks.c */
    struct recent_line *recent_lines;
    uint64_t recent_count;

    /* kernel.c */
    struct event *hung_task; /* Its call trace follows. */

    /* ras.c */
    uint64_t ras_line;
    bool ras_has_several_worlds, ras_is_world;
    enum event_type ras_lists; /* What it says of the processes that follow, or NO_EVENT. */
    int64_t ras_usual_count;   /* Of the operation that is being compared; -1 until it is read. */

    /* ras_json.c */
    struct buffer ras_json; /* The line that opens the list, a newline, and the list so far. */
    int64_t ras_depth;
    uint64_t ras_json_line, ras_json_position;
};

#endif
