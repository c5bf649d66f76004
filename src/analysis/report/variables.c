/* Each variable of a step with its values and who has them, those that differ first. */
#include "print.h"

#include "analysis/rules/phrases.h"
#include "json.h"
#include "nccld/log_name.h"
#include "nccld/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

/* To list who lacks a variable takes a look at every process, so it is done for only so many. */
#define MOST_UNSET_LISTS 100
#define SAMPLES_SHOWN 3

/* Who has one value. */
struct holders {
    struct list hosts; /* Names, sorted. */
    struct list tasks; /* Numbers, sorted: of those on hosts that also have another value. */
};

/* One for each value, in their order. The first has the most tasks, which may be left out. */
static struct holders *find_holders(struct arena *arena, const struct list *values,
                                    bool lists_first_tasks)
{
    struct holders *holders = arena_alloc(arena, values->count * sizeof *holders);
    struct table values_by_host = {0};

    for (size_t i = 0; i < values->count; i++) {
        const struct env_value *value = values->items[i];
        const struct host *host = NULL;

        FOR_EACH (const struct process, process, value->processes) {
            if (process->host == host)
                continue;
            host = process->host;
            list_add_once(arena,
                          table_item(arena, &values_by_host, POINTER_KEY(host), sizeof *values),
                          value);
            list_add_once(arena, &holders[i].hosts, has_name(host) ? host->name : "?");
        }
        list_sort_by(&holders[i].hosts, by_text);
    }
    for (size_t i = lists_first_tasks ? 0 : 1; i < values->count; i++) {
        const struct env_value *value = values->items[i];

        FOR_EACH (const struct process, process, value->processes) {
            const struct list *there = table_find(&values_by_host, POINTER_KEY(process->host));

            if (process->task && there->count > 1)
                list_add_once(arena, &holders[i].tasks, &process->task->number);
        }
        list_sort_by(&holders[i].tasks, by_number);
    }
    return holders;
}

static struct list compare_variables(const struct step *step, const struct env_view *view)
{
    struct list comparisons = env_compare(step, view);

    for (size_t i = 0; i < MIN(comparisons.count, MOST_UNSET_LISTS); i++)
        env_list_unset(step, view, comparisons.items[i]);
    return comparisons;
}

static void print_tasks(struct arena *arena, const struct holders *holders)
{
    struct list numbers = {0};

    FOR_EACH (const int64_t, task, holders->tasks)
        list_add(arena, &numbers, arena_printf(arena, "%" PRId64, *task));

    struct span text = span_of(fold_host_names(arena, &numbers));
    if (span_take_prefix(&text, SPAN("[")))
        text.size--;
    printf(" (task%s %.*s)", plural(numbers.count), SPAN_ARGS(text));
}

static void print_differing(const struct env_comparison *comparison)
{
    struct arena arena = {0};
    const struct env_value *first = comparison->values.items[0];
    const struct env_value *second = comparison->values.items[1];
    /* The tasks of the commonest value go without saying. */
    bool is_tie = first->process_count == second->process_count;
    const struct holders *holders = find_holders(&arena, &comparison->values, is_tie);

    for (size_t i = 0; i < comparison->values.count; i++) {
        const struct env_value *value = comparison->values.items[i];

        printf("%s %s", i ? "," : "", i ? colour(COLOUR_RED) : "");
        print_text(value->text ? span_of(value->text) : SPAN("unset"));
        if (holders[i].hosts.count)
            printf(" on %s",
                   arena_printable(&arena, span_of(fold_host_names(&arena, &holders[i].hosts))));
        else
            printf(" in %zu of the processes", value->process_count);
        if (holders[i].tasks.count)
            print_tasks(&arena, &holders[i]);
        fputs(i ? colour(COLOUR_RESET) : "", stdout);
    }
    arena_free(&arena);
}

static void print_samples(const struct env_comparison *comparison)
{
    for (size_t i = 0; i < comparison->values.count && i <= SAMPLES_SHOWN; i++) {
        const struct env_value *value = comparison->values.items[i];

        fputs(i ? ", " : "", stdout);
        print_text(i < SAMPLES_SHOWN ? span_of(value->text) : SPAN("..."));
    }
}

static void print_heading(const struct step *step, const struct env_view *view, size_t differing)
{
    size_t stand_ins = 0;

    fputs(colour(COLOUR_BOLD), stdout);
    if (step->job >= 0 && step->id >= 0)
        printf("job %" PRId64 ".%s: ", step->job, LOG_STEP_TEXT(step->id));
    else if (step->job >= 0)
        printf("job %" PRId64 ": ", step->job);
    if (step->restart > 0)
        printf("restart %" PRId64 ", ", step->restart);
    printf("%s on %s, ", say_count(step, view->processes.count, "process"),
           say_count(step, view->hosts.count, "host"));
    if (differing)
        printf("%zu difference%s%s\n", differing, plural(differing), colour(COLOUR_RESET));
    else
        printf("no difference%s\n", colour(COLOUR_RESET));
    if (!view->recorded_count)
        puts("(no env records: these are only the variables that NCCL says it read)");
    FOR_EACH (const struct process, process, view->processes)
        stand_ins += (process->env_sources & ENV_TASK) != 0;
    if (stand_ins)
        printf("(%zu ended too soon to be read: the task's environment stands in)\n", stand_ins);
}

void print_variables(const struct step *step, const struct env_view *view)
{
    struct list comparisons = compare_variables(step, view);
    size_t differing = 0;

    FOR_EACH (const struct env_comparison, comparison, comparisons)
        differing += comparison->spread == ENV_DIFFERS;
    print_heading(step, view, differing);
    for (size_t i = 0; i < comparisons.count; i++) {
        static const char *const signs[] = {
            [ENV_DIFFERS] = ":", [ENV_BY_RANK] = ": by rank: ", [ENV_SAME] = "="};
        const struct env_comparison *comparison = comparisons.items[i];

        if (i && i == differing)
            putchar('\n');
        print_text(span_of(comparison->variable->name));
        fputs(signs[comparison->spread], stdout);
        if (comparison->spread == ENV_DIFFERS)
            print_differing(comparison);
        else
            print_samples(comparison);
        putchar('\n');
    }
}

static json_t *value_json(const struct env_value *value, const struct holders *holders)
{
    struct buffer text = {0};

    record_unquote(span_of(value->text), &text);
    json_t *object = json_pack(
        "{s:o, s:I, s:o, s:o}", "value", value->text ? json_span(buffer_span(&text)) : json_null(),
        "processes", (json_int_t)value->process_count, "hosts",
        json_list(&holders->hosts, json_text), "tasks", json_list(&holders->tasks, json_number_at));
    buffer_free(&text);
    return object;
}

static json_t *comparison_json(const void *item)
{
    static const char *const spreads[] = {
        [ENV_DIFFERS] = "differs", [ENV_BY_RANK] = "by-rank", [ENV_SAME] = "same"};
    const struct env_comparison *comparison = item;
    struct arena arena = {0};
    const struct holders *holders = find_holders(&arena, &comparison->values, true);
    json_t *values = must(json_array());

    for (size_t i = 0; i < comparison->values.count; i++)
        json_array_append_new(values, value_json(comparison->values.items[i], &holders[i]));
    arena_free(&arena);
    return json_pack("{s:o, s:s, s:o}", "name", json_text(comparison->variable->name), "spread",
                     spreads[comparison->spread], "values", values);
}

json_t *variables_json(const struct step *step, const struct env_view *view)
{
    struct list comparisons = compare_variables(step, view);

    return json_pack("{s:o, s:o, s:o, s:I, s:I, s:s, s:o}", "job", json_known(step->job), "step",
                     json_step(step->id), "restart", json_known(step->restart), "processes",
                     (json_int_t)view->processes.count, "nodes", (json_int_t)view->hosts.count,
                     "source", view->recorded_count ? "records" : "lines", "variables",
                     json_list(&comparisons, comparison_json));
}
