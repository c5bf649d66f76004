/* Sets of hosts. They mostly arrive in order, so inserting into a sorted array is cheap. */
#include "nccld/host_set.h"

#include "nccld/array.h"
#include "nccld/hostlist.h"
#include "nccld/output.h"

#include <stdlib.h>
#include <string.h>

/* Whether the host is there. `index` is its place either way. */
static bool locate(const struct host_set *set, struct span host, size_t *index)
{
    size_t end = set->count;

    for (*index = 0; *index < end;) {
        size_t middle = *index + (end - *index) / 2;

        if (hostlist_compare(set->hosts[middle], host) < 0)
            *index = middle + 1;
        else
            end = middle;
    }
    return *index < set->count && span_equals(set->hosts[*index], host);
}

void host_set_add(struct host_set *set, struct span host)
{
    size_t index;

    if (locate(set, host, &index))
        return;
    set->hosts = must(array_grow(set->hosts, set->count, sizeof *set->hosts));
    memmove(set->hosts + index + 1, set->hosts + index,
            (set->count++ - index) * sizeof *set->hosts);
    set->hosts[index] = (struct span){arena_text(&set->names, host), host.size};
}

static bool add_visited(struct span host, void *set)
{
    host_set_add(set, host);
    return true;
}

const char *host_set_add_list(struct host_set *set, struct span list)
{
    return hostlist_expand(list, add_visited, set);
}

bool host_set_has(const struct host_set *set, struct span host)
{
    size_t index;

    return locate(set, host, &index);
}

const char *host_set_fold(struct host_set *set)
{
    struct buffer list = {0};

    hostlist_fold(set->hosts, set->count, &list);
    return arena_take(&set->names, &list);
}

void host_set_free(struct host_set *set)
{
    arena_free(&set->names);
    free(set->hosts);
    *set = (struct host_set){0};
}
