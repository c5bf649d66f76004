/* A set of host names; start from {0}. */
#ifndef NCCLD_HOST_SET_H
#define NCCLD_HOST_SET_H

#include "nccld/containers.h"

struct host_set {
    struct list names; /* In the order in which they were added. */
    struct table index;
    struct arena arena;
};

void host_set_add(struct host_set *set, struct span host);
/* Adds a Slurm host list. Returns NULL, or what is wrong with it. */
const char *host_set_add_list(struct host_set *set, struct span list);
bool host_set_has(const struct host_set *set, struct span host);
/* As a Slurm host list, which lasts as long as the set's arena. */
const char *host_set_fold(struct host_set *set);

#endif
