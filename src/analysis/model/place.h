/* A place in a file of the job's output, and which steps had begun when it was written. */
#ifndef ANALYSIS_MODEL_PLACE_H
#define ANALYSIS_MODEL_PLACE_H

#include "event.h"

struct place {
    const struct list *steps; /* In the order of step_by_start. */
    struct span name;
    size_t unpassed;      /* So many of the steps are left to compare with it. */
    struct step *running; /* The last that is known to have begun before it, or NULL. */
    struct step *coming;  /* The first that is known to have begun after it, or NULL. */
};

struct sort_key step_by_start(const void *item);
/* The end of that event's file. */
struct place *place_at_end(struct arena *arena, const struct list *steps,
                           const struct event *event);
/* True if a step began between that event and where the place was. */
bool place_move_back(struct place *place, const struct event *event);
/* The attempt at the job during which it was written. */
int64_t place_restart(const struct place *place);

/* The job had not yet run any srun. */
bool is_before_first_srun(const struct place *place);
/* The step's srun is known to write to this file. */
bool writes_here(const struct place *place, const struct step *step);
/* True unless the step is known to have begun later, or is NULL. */
bool has_begun(const struct place *place, const struct step *step);

#endif
