/* --host, --task, --level and --grep. */
#include "lines.h"

#include "nccld/hostlist.h"

#include <ctype.h>

/* NCCL and the plugin mostly cut a name at its first dot, and DNS knows no letter case. */
static struct span plain_host(struct span host, char out[HOSTLIST_NAME_SIZE])
{
    struct span rest = host;
    struct span name = span_take_until(&rest, '.');
    uint64_t octet;

    /* An address has no domain. */
    name = span_first(span_to_number(name, &octet) ? host : name, HOSTLIST_NAME_SIZE);
    for (size_t i = 0; i < name.size; i++)
        out[i] = (char)tolower((unsigned char)name.data[i]);
    return (struct span){out, name.size};
}

static bool add_host(struct span host, void *hosts)
{
    char plain[HOSTLIST_NAME_SIZE];

    host_set_add(hosts, plain_host(host, plain));
    return true;
}

static bool has_host(const struct host_set *hosts, struct span host)
{
    char plain[HOSTLIST_NAME_SIZE];

    return host_set_has(hosts, plain_host(host, plain));
}

/* N or N-M, up to a comma. */
static bool take_tasks(struct span *list, uint64_t *first, uint64_t *last)
{
    struct span range = span_trim(span_take_until(list, ','));

    if (!span_take_number(&range, first))
        return false;
    *last = *first;
    if (!range.size)
        return true;
    return span_take_prefix(&range, SPAN("-")) && span_to_number(range, last) && *first <= *last;
}

static bool is_task_list(struct span list)
{
    uint64_t first;
    uint64_t last;

    do {
        if (!take_tasks(&list, &first, &last))
            return false;
    } while (list.size);
    return true;
}

static bool has_task(struct span list, uint64_t task)
{
    uint64_t first;
    uint64_t last;

    while (take_tasks(&list, &first, &last))
        if (task >= first && task <= last)
            return true;
    return false;
}

const char *show_filter_parse(const struct show_choices *choices, struct show_filter *filter)
{
    static struct arena arena;
    const char *fault = hostlist_expand(span_of(choices->hosts), add_host, &filter->hosts);
    char cause[128];

    filter->tasks = span_of(choices->tasks);
    filter->level = choices->level ? level_parse(span_of(choices->level)) : LEVEL_TRACE;
    filter->has_pattern = choices->pattern != NULL;
    if (choices->hosts && !filter->hosts.names.count)
        return arena_printf(&arena, "--host '%s' is not a host list: %s", choices->hosts,
                            fault ? fault : "it is empty");
    if (choices->tasks && !is_task_list(filter->tasks))
        return arena_printf(&arena, "--task '%s' is not a list of tasks, such as 3 or 0-7,12",
                            choices->tasks);
    if (filter->level == LEVEL_NONE)
        return arena_printf(&arena, "--level '%s' is not VERSION, WARN, ATTN, INFO, ABORT or TRACE",
                            choices->level);
    if (!choices->pattern)
        return NULL;

    int error = regcomp(&filter->pattern, choices->pattern,
                        REG_EXTENDED | REG_NOSUB | (choices->ignore_case ? REG_ICASE : 0));
    regerror(error, &filter->pattern, cause, sizeof cause);
    return error ? arena_printf(&arena, "--grep '%s': %s", choices->pattern, cause) : NULL;
}

static bool passes_host(const struct host_set *hosts, const struct show_item *item)
{
    return !hosts->names.count || has_host(hosts, item->host) || has_host(hosts, item->node) ||
           has_host(hosts, item->line_host);
}

/* A note with no task, such as a loss, concerns every task. */
static bool passes_task(struct span tasks, const struct show_item *item)
{
    if (!tasks.size)
        return true;
    return item->task < 0 ? item->is_note : has_task(tasks, (uint64_t)item->task);
}

static bool matches(const regex_t *pattern, struct span text)
{
    /* regexec takes a C string, even with REG_STARTEND in some libraries. */
    static struct buffer copy;

    buffer_clear(&copy);
    buffer_append(&copy, text);
    return regexec(pattern, buffer_text(&copy), 0, NULL, 0) == 0;
}

bool show_filter_passes(const struct show_filter *filter, const struct show_item *item)
{
    if (item->level > filter->level)
        return false;
    if (!passes_task(filter->tasks, item) || !passes_host(&filter->hosts, item))
        return false;
    return !filter->has_pattern || matches(&filter->pattern, item->text);
}
