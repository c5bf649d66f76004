/*
 * Picks each process's main complaint: the first that counts. What a process says after that is
 * nearly always a consequence.
 */
#include "step.h"
#include "thresholds.h"

#include <string.h>

/* Past these, only a complaint with a new signature is kept. */
#define COMPLAINTS_PER_PROCESS 16

/* The entry to fill in, or NULL. */
static struct complaint *place_complaint(struct step *step, const struct complaint *complaint,
                                         struct span peer_name)
{
    struct list *complaints = &complaint->process->complaints;
    bool familiar = false;

    FOR_EACH (struct complaint, earlier, *complaints) {
        if (earlier->signature != complaint->signature)
            continue;
        familiar = true;
        if (earlier->unknown == complaint->unknown &&
            span_equals(span_of(earlier->peer_name), peer_name))
            return earlier->survived ? earlier : NULL;
    }
    if (familiar && complaints->count >= COMPLAINTS_PER_PROCESS)
        return NULL;

    struct complaint *place = arena_alloc(step->arena, sizeof *place);
    list_add(step->arena, complaints, place);
    if (complaint->unknown)
        list_add(step->arena, &complaint->unknown->complaints, place);
    return place;
}

void complaint_add(struct step *step, struct complaint complaint, struct span adapter,
                   struct span peer_name, struct span line)
{
    struct complaint *place = place_complaint(step, &complaint, peer_name);

    if (!place)
        return;
    *place = complaint;
    place->order = step->complaint_count++;
    place->evidence.text = arena_text(step->arena, line);
    if (adapter.size)
        place->adapter = arena_text(step->arena, adapter);
    if (peer_name.size)
        place->peer_name = arena_text(step->arena, peer_name);
}

static enum role role_of(const struct complaint *complaint)
{
    return complaint->signature->role;
}

bool is_local_echo(const struct complaint *complaint)
{
    return role_of(complaint) == ROLE_VICTIM && complaint->peer == complaint->process->host;
}

bool concerns_peer(const struct complaint *complaint)
{
    return IS_ONE_OF(role_of(complaint), ROLE_VICTIM, ROLE_FLUSH, ROLE_PAIR);
}

bool points_away(const struct complaint *complaint)
{
    if (!complaint || !concerns_peer(complaint))
        return false;
    return complaint->peer != complaint->process->host;
}

static bool are_all_addresses_known(const struct step *step)
{
    FOR_EACH (const struct host, host, step->hosts)
        if (host->listed && !host->traits[TRAIT_INTERFACE].value)
            return false;
    return step->listed_count > 0;
}

/* Port scanners and health checks connect to NCCL's ports, and hang up. */
static bool is_about_stray_client(const struct complaint *complaint, bool addresses_known)
{
    const struct host *peer = complaint->peer;

    if (role_of(complaint) != ROLE_VICTIM || !peer)
        return false;
    if (complaint->process->host->had_stray_client)
        return peer->outside;
    return addresses_known && peer->unclaimed;
}

static bool can_be_main(const struct complaint *complaint)
{
    return concerns_peer(complaint) ||
           IS_ONE_OF(role_of(complaint), ROLE_ROOT, ROLE_SEQUEL, ROLE_WITNESS);
}

/* The few cases in which the later line says more. */
static bool displaces(const struct complaint *later, const struct complaint *earlier)
{
    enum kind kind = later->signature->kind;

    if (later->weak || is_local_echo(later))
        return false;
    if (earlier->weak || is_local_echo(earlier))
        return true;
    /* Another thread reports the adapter's events, so they can come after their effects. */
    if (role_of(earlier) == ROLE_FLUSH)
        return IS_ONE_OF(kind, KIND_IB_ASYNC_EVENT, KIND_IB_RETRY_EXCEEDED,
                         KIND_IB_PROTECTION_ERROR);
    if (earlier->signature->kind == KIND_IB_RETRY_EXCEEDED)
        return kind == KIND_IB_ASYNC_EVENT;
    if (earlier->tid != later->tid)
        return false;
    /* A thread that serves other ranks outlives a lost client, which takes no GPU memory. */
    if (role_of(earlier) == ROLE_VICTIM && kind == KIND_CUDA_OOM)
        return role_of(later) == ROLE_ROOT;
    /* CUDA's "out of memory" does not say whose memory, and the next line does. */
    if (earlier->signature->kind == KIND_CUDA_OOM && kind == KIND_HOST_OOM)
        return true;
    return kind == KIND_MNNVL_IMEX;
}

static void resolve_peer(struct step *step, struct complaint *complaint)
{
    struct process *process = complaint->process;

    complaint->peer = step_resolve(step, process->host, span_of(complaint->peer_name));
    if (complaint->peer->outside || is_in_fleet(complaint->peer))
        return;
    /* After its own proxy has failed, an unfamiliar name is likely to be the host's other one. */
    if (role_of(complaint) == ROLE_VICTIM && process->echoed)
        complaint->peer = process->host;
}

/* NCCL retries while a peer is not yet listening. */
static bool is_passing_retry(const struct step *step, const struct complaint *complaint)
{
    if (!complaint->weak || !strstr(complaint->signature->pattern, "retrying"))
        return false;
    if (step->connected || step->outcome == OUTCOME_SUCCEEDED)
        return true;
    return step->outcome == OUTCOME_RUNNING && step->now_ms - complaint->time.ms < RECOVERY_MS;
}

static bool was_got_over(const struct complaint *complaint)
{
    return complaint->time.ms != NO_TIME &&
           complaint->process->progress_ms - complaint->time.ms > RECOVERY_MS;
}

static bool may_be_sequel(const struct complaint *complaint)
{
    if (role_of(complaint) == ROLE_SEQUEL)
        return true;
    return complaint->weak && role_of(complaint) != ROLE_ROOT;
}

static void pick_main_complaint(struct step *step, struct process *process, bool addresses_known)
{
    struct complaint *picked = NULL;
    bool after_unknown = false;

    FOR_EACH (struct complaint, complaint, process->complaints) {
        if (complaint->peer_name)
            resolve_peer(step, complaint);
        complaint->survived |= is_about_stray_client(complaint, addresses_known);
        complaint->survived |= is_passing_retry(step, complaint) || was_got_over(complaint);
        /* What follows from an unknown warning must not pass for its explanation. */
        if (after_unknown && may_be_sequel(complaint))
            continue;
        after_unknown |= complaint->unknown && !complaint->survived;
        if (complaint->survived || !can_be_main(complaint))
            continue;
        if (!picked || displaces(complaint, picked))
            picked = complaint;
    }
    if (!picked)
        return;
    /* Ranks that finish at different times lose each other on the way out. */
    if (IS_ONE_OF(role_of(picked), ROLE_VICTIM, ROLE_FLUSH) && step->outcome == OUTCOME_SUCCEEDED)
        return;
    process->last_words.complaint = picked;
    list_add(step->arena, &step->main_complaints, picked);
}

static struct sort_key by_time(const void *item)
{
    const struct complaint *complaint = item;

    return SORT_KEY(moment_order(complaint->time), (int64_t)complaint->order);
}

void complaints_settle(struct step *step)
{
    bool addresses_known = are_all_addresses_known(step);

    FOR_EACH (struct process, process, step->processes)
        pick_main_complaint(step, process, addresses_known);
    list_sort_by(&step->main_complaints, by_time);
    FOR_EACH (const struct complaint, complaint, step->main_complaints) {
        if (!points_away(complaint))
            continue;
        list_add(step->arena, &complaint->process->host->peer_complaints, complaint);
        if (complaint->peer) {
            list_add(step->arena, &complaint->peer->peer_complaints, complaint);
            complaint->peer->accused = true;
        }
    }
}
