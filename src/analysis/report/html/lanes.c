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

static int compare_marks_by_weight(const void *left_item, const void *right_item)
{
    const struct mark *left = left_item;
    const struct mark *right = right_item;

    return FIRST_ORDER(compare_numbers(left->type, right->type), strcmp(left->text, right->text));
}

static int64_t time_for_sorting(const struct mark *mark)
{
    return mark->interval.first_ms == NO_TIME ? INT64_MAX : mark->interval.first_ms;
}

static int compare_marks_by_time(const void *left_item, const void *right_item)
{
    const struct mark *left = left_item;
    const struct mark *right = right_item;
    return FIRST_ORDER(compare_numbers(time_for_sorting(left), time_for_sorting(right)),
                       compare_marks_by_weight(right, left));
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
    list_sort_by(&own.marks, compare_marks_by_weight);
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

static bool is_nameless(const struct lane *lane)
{
    return !*(const char *)list_first(&lane->names);
}

/* After the suspects come the hosts whose trouble began first, and then the rarer ones. */
static int compare_lanes(const void *left_item, const void *right_item)
{
    const struct lane *left = left_item;
    const struct lane *right = right_item;

    return FIRST_ORDER(compare_numbers(right->is_suspect, left->is_suspect),
                       compare_numbers(is_nameless(left), is_nameless(right)),
                       compare_numbers(first_trouble_ms(left), first_trouble_ms(right)),
                       compare_unsigned(left->names.count, right->names.count),
                       compare_host_names(list_first(&left->names), list_first(&right->names)));
}

static void limit_marks(const struct step *step, struct lane *lane)
{
    struct list kept = {0};

    list_sort_by(&lane->marks, compare_marks_by_weight);
    FOR_EACH (const struct mark, mark, lane->marks)
        if (kept.count < MARK_LIMIT)
            list_add(step->arena, &kept, mark);
    list_sort_by(&kept, compare_marks_by_time);
    lane->omitted_marks = lane->marks.count - kept.count;
    lane->marks = kept;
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
        limit_marks(step, lane);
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
    list_sort_by(&grouping.lanes, compare_lanes);
    return limit_lanes(step, &grouping.lanes);
}
