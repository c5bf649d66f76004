/*
 * Each step records how long its srun's files were as it began. A place moves only backwards, and
 * passes the steps from the last to the first. So where a file was written anew, as after a
 * requeue, the sizes that earlier steps recorded do no harm.
 */
#include "place.h"

struct sort_key step_by_start(const void *item)
{
    const struct step *step = item;

    return SORT_KEY(step->header.start_ms, step->id);
}

struct place *place_at_end(struct arena *arena, const struct list *steps, const struct event *event)
{
    return ARENA_COPY(arena,
                      (struct place){steps, span_of(event->file_key), .unpassed = steps->count});
}

static const int64_t *find_start(const struct place *place, const struct step *step)
{
    return table_find(&step->output_starts, NAME_KEY(place->name));
}

bool place_move_back(struct place *place, const struct event *event)
{
    const struct step *coming = place->coming;

    place->running = NULL;
    for (; place->unpassed; place->unpassed--) {
        struct step *step = place->steps->items[place->unpassed - 1];
        const int64_t *start = find_start(place, step);

        if (!start)
            continue;
        if (*start < event->line_end) {
            place->running = step;
            break;
        }
        place->coming = step;
    }
    return place->coming != coming;
}

int64_t place_restart(const struct place *place)
{
    const struct step *last = list_last(place->steps);

    if (!place->coming)
        return last ? last->restart : -1;
    return place->running ? place->running->restart : MAX(place->coming->restart - 1, 0);
}

bool is_before_first_srun(const struct place *place)
{
    return place->coming && place->coming->id == 0 && place->coming->restart == 0;
}

bool writes_here(const struct place *place, const struct step *step)
{
    return find_start(place, step) != NULL;
}

bool has_begun(const struct place *place, const struct step *step)
{
    if (!step)
        return false;
    return !place->coming || compare_keys(step_by_start(step), step_by_start(place->coming)) < 0;
}
