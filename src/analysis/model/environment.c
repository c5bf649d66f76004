/*
 * Groups processes by each variable's value, and tells a difference from a rank's own value. A
 * variable is meant to vary if every process sets it, and one of these holds:
 *
 *   - It is known to, as CUDA_VISIBLE_DEVICES is, and no value has a majority.
 *   - Every host has the same set of values.
 *   - Enough processes or hosts each have a value of their own.
 */
#include "environment.h"

#include "analysis/input/fields.h"
#include "nccld/environment.h"

#include <string.h>

/* With fewer, "all differ" may just as well mean that some are wrong. */
#define FEWEST_OWN_VALUES 8
/* Fewer will do if each value holds its host's name or its task's number. */
#define FEWEST_VALUES_NAMING_OWNER 3

static struct key assignment_key(const struct variable *variable, const struct process *process,
                                 unsigned source)
{
    return (struct key){.scope = variable, .number = (uintptr_t)process + source};
}

const struct variable *step_find_variable(const struct step *step, struct span name)
{
    return table_find(&step->table, (struct key){&step->variables, 0, name});
}

struct assignment *step_assign(struct step *step, struct process *process, enum env_source source,
                               struct span name, struct span value)
{
    struct variable *variable = table_item(
        step->arena, &step->table, (struct key){&step->variables, 0, name}, sizeof *variable);

    if (!variable->name) {
        variable->name = arena_text(step->arena, name);
        list_add(step->arena, &step->variables, variable);
    }
    struct assignment *assignment =
        table_item(step->arena, &process->host->table, assignment_key(variable, process, source),
                   sizeof *assignment);
    if (assignment->process)
        return NULL;
    const struct assignment *first = list_first(&variable->assignments);
    *assignment = (struct assignment){process, source, .value = NULL};
    if (first && span_equals(value, span_of(first->value))) {
        assignment->value = first->value;
    } else {
        assignment->value = arena_text(step->arena, value);
        variable->has_several_values = first != NULL;
    }
    list_add(step->arena, &variable->assignments, assignment);
    process->env_sources |= source;
    return assignment;
}

/* If few have the variable, looking through them is quicker than a miss in a large table. */
static bool is_plainly_absent(const struct variable *variable, const struct process *process)
{
    const size_t few = 8;

    if (variable->assignments.count > few)
        return false;
    FOR_EACH (const struct assignment, assignment, variable->assignments)
        if (assignment->process == process)
            return false;
    return true;
}

const struct assignment *find_assignment(const struct variable *variable,
                                         const struct process *process, unsigned sources)
{
    const struct assignment *found = NULL;

    if (is_plainly_absent(variable, process))
        return NULL;
    sources &= process->env_sources;
    for (unsigned source = ENV_PROCESS; source <= ENV_LOGGED && !found; source *= 2)
        if (sources & source)
            found = table_find(&process->host->table, assignment_key(variable, process, source));
    return found;
}

static unsigned sources_of(const struct env_view *view, const struct process *process)
{
    unsigned sources = view->sources & process->env_sources;

    if (view->sources != ENV_LOGGED && process->host->log.has_env_records)
        sources &= ~(unsigned)ENV_LOGGED;
    return sources;
}

static bool is_recorded(const struct env_view *view, const struct process *process)
{
    return sources_of(view, process) & (ENV_PROCESS | ENV_TASK);
}

void env_list_unset(const struct step *step, const struct env_view *view,
                    const struct env_comparison *comparison)
{
    FOR_EACH (struct env_value, value, comparison->values) {
        if (value->text)
            continue;
        FOR_EACH (const struct process, process, view->processes)
            if (is_recorded(view, process) &&
                !find_assignment(comparison->variable, process, sources_of(view, process)))
                list_add(step->arena, &value->processes, process);
    }
}

struct env_view env_view(const struct step *step, unsigned sources)
{
    struct env_view view = {.sources = sources};

    FOR_EACH (const struct process, process, step->processes) {
        if (!sources_of(&view, process))
            continue;
        list_add(step->arena, &view.processes, process);
        list_add_once(step->arena, &view.hosts, process->host);
        view.recorded_count += is_recorded(&view, process);
    }
    return view;
}

static struct sort_key commonest_first(const void *item)
{
    const struct env_value *value = item;

    return (struct sort_key){{-(int64_t)value->process_count, !value->text}, value->text};
}

static struct list group_by_value(const struct step *step, const struct env_view *view,
                                  const struct variable *variable)
{
    struct table by_text = {0};
    struct list values = {0};
    size_t unset_count = view->recorded_count;

    FOR_EACH (const struct assignment, assignment, variable->assignments) {
        const struct process *process = assignment->process;
        unsigned sources = sources_of(view, process);

        /* Of several sources, the first counts. */
        if (!(sources & assignment->source) ||
            find_assignment(variable, process, sources & (assignment->source - 1)))
            continue;

        struct env_value *value =
            table_item(step->arena, &by_text, NAME_KEY(span_of(assignment->value)), sizeof *value);
        if (!value->text)
            list_add(step->arena, &values, value);
        value->text = assignment->value;
        value->process_count++;
        list_add(step->arena, &value->processes, process);
        unset_count -= is_recorded(view, process);
    }
    if (values.count && unset_count)
        LIST_ADD_COPY(step->arena, &values, (struct env_value){.process_count = unset_count});
    list_sort_by(&values, commonest_first);
    return values;
}

/* Whether the value has in it its own host's name, or its own task's number. */
static bool names_owner(const char *value, const struct process *process)
{
    if (strstr(value, process->host->name))
        return true;
    return process->task && holds_number(span_of(value), process->task->number);
}

static enum env_spread find_spread(const struct step *step, const struct variable *variable,
                                   const struct list *values)
{
    struct list hosts = {0};
    size_t process_count = 0;
    size_t host_shares = 0; /* A host counts once for each value that it has. */
    size_t fewest = FEWEST_VALUES_NAMING_OWNER;

    if (values->count <= 1)
        return ENV_SAME;
    FOR_EACH (const struct env_value, value, *values) {
        if (!value->text)
            return ENV_DIFFERS;

        struct list own_hosts = {0};
        FOR_EACH (const struct process, process, value->processes) {
            list_add_once(step->arena, &own_hosts, process->host);
            list_add_once(step->arena, &hosts, process->host);
            if (!names_owner(value->text, process))
                fewest = FEWEST_OWN_VALUES;
        }
        process_count += value->process_count;
        host_shares += own_hosts.count;
    }

    const struct env_value *commonest = list_first(values);
    if (variable_is_per_rank(span_of(variable->name)) &&
        commonest->process_count <= process_count / 2)
        return ENV_BY_RANK;
    if (hosts.count > 1 && host_shares == values->count * hosts.count)
        return ENV_BY_RANK;

    bool one_for_each_host = host_shares == values->count && values->count == hosts.count;
    bool one_for_each = one_for_each_host || values->count == process_count;

    return one_for_each && values->count >= fewest ? ENV_BY_RANK : ENV_DIFFERS;
}

static struct sort_key by_spread(const void *item)
{
    const struct env_comparison *comparison = item;

    return (struct sort_key){{comparison->spread}, comparison->variable->name};
}

static struct env_comparison compare_variable(const struct step *step, const struct env_view *view,
                                              const struct variable *variable)
{
    struct list values = group_by_value(step, view, variable);

    return (struct env_comparison){variable, find_spread(step, variable, &values), values};
}

struct list env_compare(const struct step *step, const struct env_view *view)
{
    struct list comparisons = {0};

    FOR_EACH (const struct variable, variable, step->variables) {
        struct env_comparison comparison = compare_variable(step, view, variable);

        if (comparison.values.count)
            LIST_ADD_COPY(step->arena, &comparisons, comparison);
    }
    list_sort_by(&comparisons, by_spread);
    return comparisons;
}

bool env_differs(const struct step *step, const struct env_view *view,
                 const struct variable *variable)
{
    size_t count = 0;

    if (variable->has_several_values)
        return compare_variable(step, view, variable).spread == ENV_DIFFERS;
    FOR_EACH (const struct assignment, assignment, variable->assignments)
        count += (assignment->source & view->sources) != 0;
    return count && count < view->recorded_count;
}
