/* What `nccld ls`, `env` and `report` print, in each of their forms. */
#ifndef ANALYSIS_REPORT_PRINT_H
#define ANALYSIS_REPORT_PRINT_H

#include "analysis/model/environment.h"
#include "analysis/survey/period.h"
#include "analysis/survey/step_list.h"

#include <jansson.h>

/* steps.c: each takes the rows of a step_list. */
void print_steps(struct arena *arena, const struct list *rows);
void print_steps_as_json(const struct list *rows);

/* variables.c */
void print_variables(const struct step *step, const struct env_view *view);
json_t *variables_json(const struct step *step, const struct env_view *view);

/* What a period's text and its page share: the totals, and a host's kinds and latest jobs. */
const char *say_totals(struct period *period);
const char *say_kinds(struct period *period, const struct period_host *host);
const char *say_held_jobs(struct period *period, const struct period_host *host);

typedef void period_printer(struct period *period);
period_printer print_period, print_period_as_json, print_period_as_metrics, print_period_as_page,
    print_suspects;

#endif
