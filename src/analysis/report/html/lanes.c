/* Folds the hosts to which the same things happened into one lane, and orders the lanes. */
#include "job_page.h"

#include "analysis/model/event.h"
#include "analysis/model/step.h"

struct grouping {
    const struct step *step;
    struct table items;  /* Of struct host_items, by host. */
    struct table by_key; /* Of lanes. */
    struct list lanes;
};

static struct host_items *items_of(struct grouping *grouping, const struct host *host)
{
    return table_item(grouping->step->arena, &grouping->items, NAME_KEY(span_of(host->name)),
                      sizeof(struct host_items));
}

static struct sort_key by_weight(const void *item)
{
    const struct mark *mark = item;

    return (struct sort_key){{mark->type}, mark->text};
}

static int64_t time_for_sorting(const struct mark *mark)
{
    return mark->interval.first_ms == NO_TIME ? INT64_MAX : mark->interval.first_ms;
}

static struct sort_key by_time(const void *item)
{
    const struct mark *mark = item;

    return (struct sort_key){{time_for_sorting(mark), -(int)mark->type}, mark->text};
}

/* Hosts are alike if their marks have the same words, whatever their times and counts. */
static void add_host(struct grouping *grouping, const struct host *host, bool is_suspect)
{
    const struct step *step = grouping->step;
    struct lane own = find_lane(step, host, items_of(grouping, host));
    struct buffer words = {0};

    if (!own.marks.count && !is_suspect && !is_in_fleet(host))
        return;
    own.is_suspect = is_suspect;
    list_sort_by(&own.marks, by_weight);
    buffer_printf(&words, "%d %d\n", is_suspect, has_name(host));
    FOR_EACH (const struct mark, mark, own.marks)
        buffer_printf(&words, "%d %s\n", mark->type, mark->text);

    struct lane *lane =
        table_item(step->arena, &grouping->by_key, NAME_KEY(buffer_span(&words)), sizeof *lane);
    if (lane->names.count) {
        merge_lane(step, lane, &own);
    } else {
        *lane = own;
        list_add(step->arena, &grouping->lanes, lane);
    }
    buffer_free(&words);
}

static int64_t first_trouble_ms(const struct lane *lane)
{
    int64_t first_ms = INT64_MAX;

    FOR_EACH (const struct mark, mark, lane->marks)
        if (mark->type <= MARK_WARNING && time_for_sorting(mark) < first_ms)
            first_ms = mark->interval.first_ms;
    return first_ms;
}

/* After the suspects come the hosts whose trouble began first, and then the rarer ones. */
static struct sort_key by_trouble(const void *item)
{
    const struct lane *lane = item;
    const char *name = list_first(&lane->names);

    return (struct sort_key){
        {!lane->is_suspect, !name[0], first_trouble_ms(lane), (int64_t)lane->names.count}, name};
}

static void limit_marks(struct lane *lane)
{
    list_sort_by(&lane->marks, by_weight);
    if (lane->marks.count > MARK_LIMIT) {
        lane->omitted_marks = lane->marks.count - MARK_LIMIT;
        lane->marks.count = MARK_LIMIT;
        lane->marks.items[MARK_LIMIT] = NULL;
    }
    list_sort_by(&lane->marks, by_time);
}

/* Past the limit, hosts join the last lane. Suspects never share one with other hosts. */
static struct list limit_lanes(const struct step *step, const struct list *lanes)
{
    struct list kept = {0};

    FOR_EACH (const struct lane, lane, *lanes) {
        size_t limit = lane->is_suspect ? LANE_LIMIT / 2 : LANE_LIMIT;
        struct lane *last = list_last(&kept);

        if (kept.count < limit) {
            list_add(step->arena, &kept, lane);
        } else {
            last->is_mixed = true;
            merge_lane(step, last, lane);
        }
    }
    FOR_EACH (struct lane, lane, kept)
        limit_marks(lane);
    return kept;
}

struct list find_lanes(const struct step *step, const struct list *suspects)
{
    struct grouping grouping = {.step = step};

    FOR_EACH (const struct event, event, step->events)
        list_add(step->arena, &items_of(&grouping, event->process->host)->events, event);
    FOR_EACH (const struct task, task, step->tasks)
        list_add(step->arena, &items_of(&grouping, task->host)->tasks, task);
    FOR_EACH (const struct host, host, *suspects)
        add_host(&grouping, host, true);
    FOR_EACH (const struct host, host, step->hosts)
        if (!list_holds(suspects, host))
            add_host(&grouping, host, false);
    list_sort_by(&grouping.lanes, by_trouble);
    return limit_lanes(step, &grouping.lanes);
}
