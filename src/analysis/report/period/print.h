/* `nccld report` in each of its forms. Its page is in ../html. */
#ifndef ANALYSIS_REPORT_PERIOD_PRINT_H
#define ANALYSIS_REPORT_PERIOD_PRINT_H

#include "analysis/survey/period.h"

/* What the text and the page share: the totals, and a host's kinds and latest jobs. */
const char *say_totals(struct period *period);
const char *say_kinds(struct period *period, const struct period_host *host);
const char *say_held_jobs(struct period *period, const struct period_host *host);

typedef void period_printer(struct period *period);
period_printer print_period, print_period_as_json, print_period_as_metrics, print_period_as_page,
    print_suspects;

#endif
