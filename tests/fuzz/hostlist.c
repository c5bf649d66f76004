/* Host lists: folding the hosts of any list, and expanding that, gives the same hosts. */
#include "fuzz.h"

#include "nccld/host_set.h"
#include "nccld/hostlist.h"

static bool add_some(struct span host, void *set)
{
    assert(host.size && host.size < HOSTLIST_NAME_SIZE && !host.data[host.size]);
    host_set_add(set, host);
    return ((struct host_set *)set)->names.count < 300;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    struct host_set hosts = {0};
    struct host_set again = {0};

    hostlist_expand((struct span){data, size}, add_some, &hosts);

    const char *problem = host_set_add_list(&again, span_of(host_set_fold(&hosts)));
    assert(!problem && again.names.count == hosts.names.count);
    FOR_EACH (const char, name, hosts.names)
        assert(host_set_has(&again, span_of(name)));
    arena_free(&hosts.arena);
    arena_free(&again.arena);
    return 0;
}
