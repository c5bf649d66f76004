/*
 * Finds the host that the complaints about other hosts lead to. Each complaint of the most telling
 * kind is an arrow from its host to the peer that it names.
 *
 *   - A closed or refused connection means that the far end went first. If A lost B, B lost C, and
 *     C lost nobody, it is C.
 *   - A timeout or a mismatch may be either end's fault, so it takes two pairs with a common end.
 *
 * The first wave of complaints is tried alone, since later ones may be about victims.
 */
#include "analysis/rules/rule.h"

/* A host, or an address whose host is unknown. */
struct party {
    const struct host *host;
    size_t accuses, accusers, partners; /* Distinct parties, each. */
};

struct graph {
    struct table table;
    struct list parties;
    size_t links; /* Pairs of parties, whichever of the two complained. */
    size_t reporters;
};

static struct party *find_party(const struct step *step, struct graph *graph,
                                const struct host *host)
{
    struct party *party = table_item(step->arena, &graph->table, POINTER_KEY(host), sizeof *party);

    if (!party->host) {
        party->host = host;
        list_add(step->arena, &graph->parties, party);
    }
    return party;
}

static struct key accusation_key(const struct party *from, const struct party *to)
{
    return (struct key){.scope = from, .number = (uintptr_t)to};
}

static struct graph draw_graph(const struct step *step, const struct list *complaints,
                               int64_t window_ms)
{
    const struct complaint *first = list_first(complaints);
    struct graph graph = {0};

    FOR_EACH (const struct complaint, complaint, *complaints) {
        if (!complaint->peer || !points_away(complaint))
            continue;
        if (is_later_by(first->time, complaint->time, window_ms))
            continue;

        struct party *from = find_party(step, &graph, complaint->process->host);
        struct party *to = find_party(step, &graph, complaint->peer);

        if (!table_add(step->arena, &graph.table, accusation_key(from, to)))
            continue;
        graph.reporters += from->accuses++ == 0;
        to->accusers++;
        if (!table_find(&graph.table, accusation_key(to, from))) {
            graph.links++;
            from->partners++;
            to->partners++;
        }
    }
    return graph;
}

/* The party that is named but names nobody: the only one, or by far the most named. */
static const struct party *find_sink(const struct graph *graph)
{
    const struct party *sink = NULL;
    size_t most = 0;
    size_t runner_up = 0;

    FOR_EACH (const struct party, party, graph->parties) {
        if (party->accuses)
            continue;
        runner_up = MAX(runner_up, MIN(most, party->accusers));
        if (party->accusers > most) {
            sink = party;
            most = party->accusers;
        }
    }
    return most > 2 * runner_up ? sink : NULL;
}

/* The party that most of the failing pairs have in common. */
static const struct party *find_hub(const struct graph *graph)
{
    const struct party *hub = NULL;

    FOR_EACH (const struct party, party, graph->parties) {
        if (party->partners < 2 || 3 * party->partners < 2 * graph->links)
            continue;
        if (hub)
            return NULL;
        hub = party;
    }
    return hub;
}

/*
 * Without INFO lines no address has a host. But if all reporters save one name the same address,
 * and that one names several others, the address is its own.
 */
static const struct party *find_owner(const struct graph *graph, const struct party *address)
{
    if (!address->host->outside)
        return NULL;
    if (address->accusers < 2 || address->accusers + 1 != graph->reporters)
        return NULL;
    FOR_EACH (const struct party, party, graph->parties)
        if (party->accuses >= 2 && !table_find(&graph->table, accusation_key(party, address)))
            return party;
    return NULL;
}

/* For a timeout or a mismatch: either end may be at fault, so one pair proves nothing. */
static const struct party *find_common_end(const struct step *step, const struct graph *graph)
{
    const struct party *sink = find_sink(graph);
    const struct party *hub = find_hub(graph);

    FOR_EACH (const struct party, party, graph->parties)
        if (find_owner(graph, party))
            return find_owner(graph, party);
    /* One host's complaints mark it out only if the others' logs are here to compare. */
    if (hub && (hub->accusers || step->fleet_size > 2))
        return hub;
    return sink && sink->accusers >= 2 ? sink : NULL;
}

/* For a connection that was closed or refused: the other end went first. */
static const struct party *find_far_end(const struct graph *graph)
{
    const struct party *sink = find_sink(graph);
    const struct party *hub = find_hub(graph);

    if (sink)
        return sink;
    return hub && hub->accusers >= 2 ? hub : NULL;
}

static bool is_about_far_end(const struct complaint *complaint)
{
    return IS_ONE_OF(complaint->signature->kind, KIND_PEER_LOST, KIND_TCP_CONNECT_FAILED);
}

static const struct party *find_suspect(const struct step *step, const struct list *complaints,
                                        int64_t window_ms)
{
    const struct complaint *first = list_first(complaints);

    struct graph graph = draw_graph(step, complaints, window_ms);

    if (is_about_far_end(first))
        return find_far_end(&graph);
    return find_common_end(step, &graph);
}

/* One about another host says most, then a warning before a backtrace, then a pair's. */
static bool says_more(const struct complaint *left, const struct complaint *right)
{
    if (points_away(left) != points_away(right))
        return points_away(left);
    if (left->weak != right->weak)
        return !left->weak;
    return left->signature->role == ROLE_PAIR && right->signature->role != ROLE_PAIR;
}

static struct list choose_complaints(const struct step *step)
{
    const struct complaint *best = NULL;
    struct list chosen = {0};

    FOR_EACH (const struct complaint, complaint, step->main_complaints) {
        if (!concerns_peer(complaint))
            continue;
        if (best && points_away(best) && surely_before(best->time, complaint->time))
            continue;
        if (!best || says_more(complaint, best))
            best = complaint;
    }
    if (!best)
        return chosen;
    FOR_EACH (const struct complaint, complaint, step->main_complaints)
        if (concerns_peer(complaint) && complaint->signature->kind == best->signature->kind)
            list_add(step->arena, &chosen, complaint);
    return chosen;
}

/*
 * A host that others lost is the source only if it lost nobody itself, which a cut log may hide,
 * and if it did not give up on a host that we do not see.
 */
static bool may_be_victim(const struct step *step, const struct host *host,
                          const struct complaint *first)
{
    if (!is_about_far_end(first))
        return false;
    if (!step->has_records || !is_in_fleet(host))
        return false;
    if (!are_others_whole(step, host))
        return !is_crash_or_kill(first_death_on(step, host));
    if (is_seen_until(host, first->time))
        return false;
    FOR_EACH (const struct process, process, step->processes) {
        if (process->host == host || !process->ending)
            continue;
        if (is_later_by(process->ending->time, first->time, 0))
            return true;
    }
    return false;
}

struct accusation follow_complaints(const struct step *step)
{
    struct accusation accusation = {choose_complaints(step), NULL, 0};

    if (!accusation.complaints.count)
        return accusation;

    const struct party *suspect = find_suspect(step, &accusation.complaints, FIRST_WAVE_MS);
    if (!suspect)
        suspect = find_suspect(step, &accusation.complaints, INT64_MAX);
    if (suspect && !may_be_victim(step, suspect->host, list_first(&accusation.complaints))) {
        accusation.host = suspect->host;
        accusation.accusers = suspect->accusers;
    }
    return accusation;
}
