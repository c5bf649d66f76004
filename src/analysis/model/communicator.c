/* What several rules ask of a communicator. */
#include "step.h"

bool never_completed(const struct communicator *communicator)
{
    FOR_EACH (const struct member, member, communicator->members)
        if (member->complete)
            return false;
    return communicator->has_init;
}

const struct member *find_twin(const struct step *step, const struct communicator *communicator,
                               const struct member **other)
{
    struct table ranks = {0};

    FOR_EACH (struct member, member, communicator->members) {
        void **place = table_place(step->arena, &ranks, NUMBER_KEY(member->rank));

        if (*place) {
            *other = *place;
            return member;
        }
        *place = member;
    }
    return NULL;
}

bool has_left(const struct member *member)
{
    return member->closed && !member->process->aborted;
}

bool has_all_calls(const struct member *member)
{
    return !member->process->host->log.lossy && !member->process->host->log.garbled;
}

bool are_calls_comparable(const struct step *step, const struct communicator *communicator)
{
    const struct member *first = list_first(&communicator->members);
    const struct member *twin;

    if (step->thinned || !communicator->most_calls ||
        (int64_t)communicator->members.count > communicator->size)
        return false;
    if (communicator->has_init)
        return communicator->has_id || !find_twin(step, communicator, &twin);
    FOR_EACH (const struct member, member, communicator->members)
        if (member->first_op_count != first->first_op_count)
            return false;
    return true;
}
