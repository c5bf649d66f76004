/* Places times on a timeline. Long quiet gaps are cut out, since a job of days fails in seconds. */
#ifndef ANALYSIS_REPORT_HTML_TIME_AXIS_H
#define ANALYSIS_REPORT_HTML_TIME_AXIS_H

#include "job_page.h"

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
