/*
 * A job's page. A step is freed once it is judged, so its article is drafted then, and the page is
 * put together from the drafts at the end. The map:
 *
 *   job_page.c     the page and each step's article, with these parts:
 *   marks.c        what happened on one host
 *   lanes.c        folds the hosts that behaved alike, and orders them
 *   timeline.c     prints the lanes, and time_axis.c places their times
 *   ranks.c        each rank's progress
 *   excerpts.c     the lines around the cited ones
 *   comparison.c   the suspect's versions and environment against the rest
 *
 * The limits here keep a page under 2 MB, even if each byte of text takes five in HTML.
 */
#ifndef ANALYSIS_REPORT_HTML_JOB_PAGE_H
#define ANALYSIS_REPORT_HTML_JOB_PAGE_H

#include "analysis/report/diagnosis.h"

#define DETAILED_REPORT_LIMIT 3
#define LISTED_REPORT_LIMIT 100
#define FINDING_LIMIT 10
#define LANE_LIMIT 12
#define MARK_LIMIT 12 /* In a lane. */
#define RANK_ROW_LIMIT 16
#define EXCERPT_LIMIT 8
#define CONTEXT_LINES 4 /* On each side of a cited line. */
#define VARIABLE_LIMIT 30
#define VALUE_LIMIT 3 /* In a cell of the comparison. */

/* Longer texts are cut, and end in an ellipsis. */
#define NAME_BYTES 80
#define ROW_BYTES 160
#define LINE_BYTES 400
#define SENTENCE_BYTES 1000

/* In the order of the legend. Of two marks in one place, the earlier type is drawn on top. */
enum mark_type {
    MARK_DEATH,
    MARK_KERNEL,
    MARK_FREEZE,
    MARK_WARNING,
    MARK_IDLE,
    MARK_SILENCE,
    MARK_TERMINATED,
    MARK_FINISHED,
    MARK_LAST_CALL,
    MARK_READY,
    MARK_START,
    MARK_TYPE_COUNT,
};

/* By the step's common clock. Both are NO_TIME if the input does not say. */
struct interval {
    int64_t first_ms, last_ms;
};

/* One thing that happened, once or many times. */
struct mark {
    enum mark_type type;
    const char *text;
    struct interval interval;
    size_t count;
    int64_t rank; /* -1 unless it is of just one rank. */
};

/* Hosts to which the same things happened. */
struct lane {
    struct list names; /* Of its hosts. The lines that name no host have an empty one. */
    bool is_suspect;
    bool is_mixed;          /* It holds the hosts that got no lane, and they are not alike. */
    struct interval logged; /* From the first log's start to the last sign of life. */
    struct list marks;      /* Earliest first. */
    struct table marks_by_words;
    size_t omitted_marks;
};

/* job_page.c: the step must be settled, and the report complete. The caller frees the markup. */
char *draft_article(const struct job *job, const struct step *step, const struct report *report);
/* Says how many more there are, and which command prints them. */
void print_omitted(size_t count, const char *noun, const char *command);

/* One host's share of the step's lists. */
struct host_items {
    struct list events, tasks;
};

/* marks.c: a lane of that host alone. */
struct lane find_lane(const struct step *step, const struct host *host,
                      const struct host_items *items);
/* Adds the other's hosts, times and marks. */
void merge_lane(const struct step *step, struct lane *lane, const struct lane *other);

/* lanes.c: the suspects' come first. Here and below, `suspects` are hosts. */
struct list find_lanes(const struct step *step, const struct list *suspects);

extern const char timeline_style[];
/* `suspect_label` is markup, and stands under the names of the suspects. */
void print_timeline(const struct step *step, const struct list *suspects,
                    const char *suspect_label);
void print_ranks(const struct step *step, const struct report *report);
void print_excerpts(const struct job *job, const struct step *step, const struct report *report);
void print_comparison(const struct step *step, const struct list *suspects,
                      const char *suspect_names);

/* time_axis.c: long quiet gaps are cut out, since a job of days fails in seconds. */
#define STRETCH_LIMIT 3

/* A part of the axis that is drawn to scale. Places are in percent of the width. */
struct stretch {
    struct interval interval;
    double left, right;
};

struct time_axis {
    struct stretch stretches[STRETCH_LIMIT];
    size_t count; /* Zero if the lanes have no times. */
};

struct time_axis time_axis_of(const struct list *lanes);
/* `ms` is one of the lanes' times. */
double time_axis_place(const struct time_axis *axis, int64_t ms);

#endif
