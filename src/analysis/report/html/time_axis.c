/* Places times on a timeline, and cuts out its long quiet gaps. */
#include "job_page.h"

#include <stdlib.h>

/* A gap is cut if it is this long, and over half of all that would be drawn with it. */
#define SHORTEST_CUT_MS 10000
/* In percent of the width. */
#define MARGIN 2.0
#define CUT_WIDTH 12.0

struct times {
    int64_t items[LANE_LIMIT * (MARK_LIMIT + 1) * 2];
    size_t count;
};

static void add_interval(struct times *times, struct interval interval)
{
    if (interval.first_ms == NO_TIME)
        return;
    times->items[times->count++] = interval.first_ms;
    times->items[times->count++] = interval.last_ms;
}

/* Sets `is_cut[i]` for each gap after `items[i]` that is cut. Returns the time that is left. */
static int64_t cut_gaps(const struct times *times, bool *is_cut)
{
    int64_t drawn_ms = times->items[times->count - 1] - times->items[0];

    for (size_t cuts = 0; cuts < STRETCH_LIMIT - 1; cuts++) {
        int64_t longest_ms = 0;
        size_t longest = 0;

        for (size_t i = 0; i + 1 < times->count; i++)
            if (!is_cut[i] && times->items[i + 1] - times->items[i] > longest_ms) {
                longest_ms = times->items[i + 1] - times->items[i];
                longest = i;
            }
        if (longest_ms < SHORTEST_CUT_MS || longest_ms <= drawn_ms / 2)
            break;
        is_cut[longest] = true;
        drawn_ms -= longest_ms;
    }
    return drawn_ms;
}

/* All stretches have one scale. If each is a single moment, they are spread evenly. */
static void lay_out(struct time_axis *axis, int64_t drawn_ms)
{
    double cuts = (double)(axis->count - 1);
    double room = 100 - 2 * MARGIN - cuts * CUT_WIDTH;
    double left = MARGIN;

    for (struct stretch *at = axis->stretches; at < axis->stretches + axis->count; at++) {
        double share = 1 / (double)axis->count;

        if (drawn_ms)
            share = (double)(at->interval.last_ms - at->interval.first_ms) / (double)drawn_ms;
        at->left = left;
        at->right = left + room * share;
        left = at->right + CUT_WIDTH;
    }
}

struct time_axis time_axis_of(const struct list *lanes)
{
    struct time_axis axis = {0};
    struct times times = {0};
    bool is_cut[COUNT_OF(times.items)] = {0};

    FOR_EACH (const struct lane, lane, *lanes) {
        add_interval(&times, lane->logged);
        FOR_EACH (const struct mark, mark, lane->marks)
            add_interval(&times, mark->interval);
    }
    if (!times.count)
        return axis;
    qsort(times.items, times.count, sizeof *times.items, compare_int64s);

    int64_t drawn_ms = cut_gaps(&times, is_cut);
    for (size_t i = 0; i < times.count; i++) {
        if (i == 0 || is_cut[i - 1])
            axis.stretches[axis.count++].interval.first_ms = times.items[i];
        axis.stretches[axis.count - 1].interval.last_ms = times.items[i];
    }
    lay_out(&axis, drawn_ms);
    return axis;
}

double time_axis_place(const struct time_axis *axis, int64_t ms)
{
    const struct stretch *stretch = axis->stretches;

    while (stretch < axis->stretches + axis->count - 1 && ms > stretch->interval.last_ms)
        stretch++;

    int64_t length_ms = stretch->interval.last_ms - stretch->interval.first_ms;
    if (!length_ms)
        return (stretch->left + stretch->right) / 2;
    return stretch->left + (stretch->right - stretch->left) *
                               (double)(ms - stretch->interval.first_ms) / (double)length_ms;
}
