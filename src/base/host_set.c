/* Sets of host names. */
#include "nccld/host_set.h"

#include "nccld/hostlist.h"

void host_set_add(struct host_set *set, struct span host)
{
    if (table_add(&set->arena, &set->index, NAME_KEY(host)))
        list_add(&set->arena, &set->names, arena_text(&set->arena, host));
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
    return table_find(&set->index, NAME_KEY(host)) != NULL;
}

const char *host_set_fold(struct host_set *set)
{
    return fold_host_names(&set->arena, &set->names);
}
