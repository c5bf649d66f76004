/* A sorted set of host names; start from {0}. */
#ifndef NCCLD_HOST_SET_H
#define NCCLD_HOST_SET_H

#include "nccld/arena.h"
#include "nccld/buffer.h"

struct host_set {
    struct span *hosts; /* Each is NUL-terminated. */
    size_t count;
    struct arena names;
};

void host_set_add(struct host_set *set, struct span host);
/* Adds a Slurm host list. Returns NULL, or what is wrong with it. */
const char *host_set_add_list(struct host_set *set, struct span list);
bool host_set_has(const struct host_set *set, struct span host);
/* As a Slurm host list, which lasts as long as the set. */
const char *host_set_fold(struct host_set *set);
void host_set_free(struct host_set *set);

#endif
