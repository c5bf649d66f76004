/*
 * Holds a fault against the hosts that logged it. A fault that most hosts have is none of theirs,
 * and nor is one that a host has only noticed. Those are told with the hosts, but with no suspect.
 */
#include "rule.h"

struct list reporters_of(const struct step *step, const struct list *complaints)
{
    struct list hosts = {0};

    FOR_EACH (const struct complaint, complaint, *complaints)
        if (has_name(complaint->process->host))
            list_add_once(step->arena, &hosts, complaint->process->host);
    return hosts;
}

void suspect_reporters(const struct step *step, struct candidate *candidate,
                       const struct list *complaints)
{
    FOR_EACH (const struct complaint, complaint, *complaints)
        suspect_process(step, candidate, complaint->process);
}

static bool has_only_noticed(const struct signature *signature)
{
    /* Rank 0 reports mixed adapter counts, whichever host has too few. */
    if (signature->role == ROLE_SLOW)
        return signature->kind == KIND_NET_TRANSPORT_MISMATCH;
    return signature->role == ROLE_WITNESS;
}

/* A program's own words come from its ranks, and NCCL's may all be about their one host. */
static bool do_reporters_stand_out(const struct step *step, const struct list *complaints,
                                   const struct list *hosts)
{
    struct list processes = {0};

    if (!((const struct complaint *)list_first(complaints))->weak)
        return !hosts->count || are_few(step, hosts->count);
    FOR_EACH (const struct complaint, complaint, *complaints)
        list_add_once(step->arena, &processes, complaint->process);
    return stand_out(step, &processes);
}

/* ROCm words its errors as CUDA does, but has other tools and no Xids. */
static bool is_from_amd(const struct complaint *complaint)
{
    return span_holds_one_of(span_of(complaint->evidence.text),
                             WORDS("HIP ", "hipError", "by GPU node-", "rccl", "[FATAL ERROR]"));
}

/* If some lines name no host, a list of the others would seem to single those out. */
static const char *say_reporters(const struct step *step, const struct list *complaints,
                                 const struct list *hosts)
{
    FOR_EACH (const struct complaint, complaint, *complaints)
        if (!has_name(complaint->process->host))
            return "";
    return say_where(step, hosts);
}

struct candidate *add_reporters(const struct step *step, struct list *found,
                                const struct list *complaints, enum strength strength,
                                enum severity severity)
{
    const struct complaint *first = list_first(complaints);

    FOR_EACH (const struct complaint, complaint, *complaints)
        if (moment_order(complaint->time) < moment_order(first->time))
            first = complaint;

    const struct signature *signature = first->signature;
    struct list hosts = reporters_of(step, complaints);
    const char *what = say_meaning(step, first);
    struct candidate *candidate =
        candidate_add(step, found, signature->kind, strength, severity, NULL);

    if (signature->role == ROLE_WITNESS && hosts.count)
        what = SAY(step, "%s, as noticed", what);
    bool may_accuse = severity != SEVERITY_NOTE && !has_only_noticed(signature);

    if (may_accuse && do_reporters_stand_out(step, complaints, &hosts))
        suspect_reporters(step, candidate, complaints);
    else
        what = SAY(step, "%s%s", what, say_reporters(step, complaints, &hosts));
    candidate->what = SAY(step, "%s%s", what, say_when(step, first->time));
    candidate->time = first->time;
    advise_by_signature(candidate, signature);
    if (signature->kind == KIND_CUDA_FAULT && is_from_amd(first))
        candidate->next = "look for amdgpu lines in that host's kernel log; AMD_SERIALIZE_KERNEL=3 "
                          "shows which kernel failed";
    cite(candidate, first->evidence);
    cite_two_hosts(candidate, complaints);
    return candidate;
}
