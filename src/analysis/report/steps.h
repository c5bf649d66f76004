#ifndef ANALYSIS_REPORT_STEPS_H
#define ANALYSIS_REPORT_STEPS_H

#include "analysis/survey/step_list.h"

/* Each takes the rows of a step_list. */
void print_steps(struct arena *arena, const struct list *rows);
void print_steps_as_json(const struct list *rows);

#endif
