/* Counting votes. */
#include "votes.h"

#include <string.h>

struct list poll_trait(const struct step *step, enum trait_id id)
{
    bool is_of_rdma = IS_ONE_OF(id, TRAIT_ADAPTERS, TRAIT_LINK_LAYER, TRAIT_GDR, TRAIT_GDR_MODULE);
    struct list votes = {0};

    FOR_EACH (const struct host, host, step->hosts) {
        const struct trait *trait = &host->traits[id];

        if (is_of_rdma && uses_sockets(host))
            continue;
        if (!has_name(host) && step->fleet_size)
            continue;
        if (trait->value)
            LIST_ADD_COPY(step->arena, &votes,
                          (struct vote){host, trait->value, trait->evidence, NULL, trait->score});
    }
    return votes;
}

const struct vote *find_highest_vote(const struct list *votes)
{
    const struct vote *highest = list_first(votes);

    FOR_EACH (const struct vote, vote, *votes)
        if (vote->score > highest->score)
            highest = vote;
    return highest;
}

/* Boyer and Moore's vote: only a majority can outlast pairing off with all that differ. */
static const struct vote *find_leader(const struct list *votes)
{
    const struct vote *leader = NULL;
    size_t count = 0;

    FOR_EACH (const struct vote, vote, *votes) {
        if (!count)
            leader = vote;
        if (strcmp(vote->value, leader->value) == 0)
            count++;
        else
            count--;
    }
    return leader;
}

static struct tally tally_against(const struct list *votes, const struct vote *usual)
{
    struct tally tally = {.usual = usual};

    FOR_EACH (const struct vote, vote, *votes)
        if (strcmp(vote->value, usual->value) != 0 && tally.odd_count++ == 0)
            tally.odd = vote;
    tally.has_majority = 2 * tally.odd_count < votes->count;
    return tally;
}

struct tally count_votes(const struct list *votes)
{
    struct tally tally = tally_against(votes, find_leader(votes));

    return tally.has_majority ? tally : tally_against(votes, list_first(votes));
}

void suspect_minority(const struct step *step, struct candidate *candidate,
                      const struct list *votes)
{
    struct tally tally = count_votes(votes);

    if (!tally.usual)
        return;
    if (tally.odd)
        cite(candidate, tally.odd->evidence);
    cite(candidate, tally.usual->evidence);
    FOR_EACH (const struct vote, vote, *votes) {
        if (!tally.has_majority || strcmp(vote->value, tally.usual->value) == 0)
            continue;
        if (vote->process)
            suspect_process(step, candidate, vote->process);
        else
            suspect_host(step, candidate, vote->host);
    }
}
