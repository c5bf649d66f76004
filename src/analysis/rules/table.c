/* The rules. Where the ranking finds two candidates equal, the earlier rule's comes first. */
#include "rule.h"

static const struct {
    const char *name;
    rule *find;
} rules[] = {
    {"rank-layout", find_rank_layout},
    {"odd-call", find_odd_call},
    {"kernel-fault", find_kernel_fault},
    {"port-fault", find_port_fault},
    {"out-of-memory", find_out_of_memory},
    {"local-fault", find_local_fault},
    {"stated-fault", find_stated_fault},
    {"exception", find_exception},
    {"frozen-process", find_frozen_process},
    {"first-death", find_first_death},
    {"left-early", find_left_early},
    {"lost-peer", find_lost_peer},
    {"unfinished-init", find_unfinished_init},
    {"idle-rank", find_idle_rank},
    {"rank-behind", find_rank_behind},
    {"late-rank", find_late_rank},
    {"silent-node", find_silent_node},
    {"rendezvous", find_rendezvous},
    {"silent-rank", find_silent_rank},
    {"ending", find_ending},
    {"odd-release", find_odd_release},
    {"odd-host", find_odd_host},
    {"wrong-interface", find_wrong_interface},
    {"slow-network", find_slow_network},
    {"odd-variable", find_odd_variable},
    {"unknown-warning", find_unknown_warning},
    {"shortage", find_shortage},
    /* It comes last, since it tells only what the others have not. */
    {"last-words", find_last_words},
};

struct list apply_rules(const struct step *step)
{
    struct list found = {0};

    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        size_t first = found.count;

        rules[i].find(step, &found);
        for (; first < found.count; first++)
            ((struct candidate *)found.items[first])->rule = rules[i].name;
    }
    return found;
}
