/* Any answer of a node: it leaves only the job's logs, within the limit. */
#include "fuzz.h"

#include "cli/gather/gather.h"
#include "nccld/fd.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    char folder[] = "/tmp/nccld-fuzz.XXXXXX";
    struct gather_store store = {.step = -1, .max_bytes = 100};
    struct receiver receiver;

    store.folder = mkdtemp(folder) ? open(folder, O_RDONLY) : -1;
    assert(store.folder >= 0);
    host_set_add(&store.jobs, SPAN("4"));
    receiver_begin(&receiver, &store, SPAN("a"));
    receiver_feed(&receiver, (struct span){data, size});
    receiver_free(&receiver);
    assert(store.bytes <= store.max_bytes && !store.write_failed);
    FOR_EACH (const char, name, store.files.names) {
        assert(span_find(span_of(name), SPAN("4.")));
        unlinkat(store.folder, name, 0);
    }

    bool empty = rmdir(folder) == 0;
    assert(empty);
    fd_close(&store.folder);
    arena_free(&store.files.arena);
    arena_free(&store.jobs.arena);
    return 0;
}
