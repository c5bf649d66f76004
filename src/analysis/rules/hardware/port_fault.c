/*
 * Did an adapter's port fail? A port that the job does not use can fail unnoticed, so it is the
 * cause only if it went down under traffic. There are two witnesses:
 *
 *   - NCCL logs that a port went down. That counts if complaints to or from its host go with it.
 *   - The plugin records how each port has changed since NCCL started. That counts if the port is
 *     still down, or came back after transfers to or from its host had timed out.
 *
 * A lower rate, link errors and a port that nobody missed are warnings.
 */
#include "analysis/rules/rule.h"

/* Any failure closes connections, so those complaints are asked for apart. */
static bool was_missed(const struct complaint *port, bool by_closed_connection)
{
    const struct host *host = port->process->host;

    FOR_EACH (const struct complaint, complaint, host->peer_complaints) {
        if ((complaint->signature->kind == KIND_PEER_LOST) != by_closed_connection)
            continue;
        if (!surely_before(complaint->time, port->time))
            return true;
        if (complaint->peer != host || complaint->signature->kind != KIND_IB_RETRY_EXCEEDED)
            continue;
        if (!is_later_by(complaint->time, port->time, FAILING_LINK_MS))
            return true;
    }
    return false;
}

static void add_logged_ports(const struct step *step, struct list *found)
{
    struct list missed = {0};
    struct list unmissed = {0};
    bool may_be_cause = false;
    enum strength strength = STRENGTH_ABSENCE;

    FOR_EACH (const struct process, process, step->processes)
        FOR_EACH (const struct complaint, port, process->complaints) {
            if (port->signature->role != ROLE_PORT)
                continue;

            bool harmless = port->survived || is_after_cancellation(step, port->time);
            if (!harmless && was_missed(port, false)) {
                list_add(step->arena, &missed, port);
                continue;
            }
            list_add(step->arena, &unmissed, port);
            may_be_cause |= !harmless;
            if (!harmless && was_missed(port, true))
                strength = STRENGTH_PEER_WORD;
        }
    if (missed.count)
        add_reporters(step, found, &missed, STRENGTH_HARDWARE_EVENT, failure_severity(step));
    if (!unmissed.count)
        return;
    add_reporters(step, found, &unmissed, STRENGTH_NONE, SEVERITY_WARNING);
    if (step->outcome == OUTCOME_RUNNING || step->outcome == OUTCOME_SUCCEEDED)
        return;
    /* Transfers can hang on it with no word, so it is also the cause if nothing better is. */
    if (may_be_cause)
        add_reporters(step, found, &unmissed, strength, SEVERITY_ERROR);
}

/* The counters do not say when a link went down, and a job can outlive a short outage. */
static bool broke_the_step(const struct step *step, const struct port_change *change)
{
    bool timed_out = false;

    if (step->outcome == OUTCOME_SUCCEEDED ||
        is_later_by(step_first_death(step), change->time, PORT_READING_MS))
        return false;
    if (change->is_down)
        return true;
    FOR_EACH (const struct complaint, complaint, change->time.host->peer_complaints)
        timed_out |= complaint->signature->kind == KIND_IB_RETRY_EXCEEDED;
    return change->went_down && timed_out;
}

/* NULL if it is none. Retries are left out, since a victim's rise too. */
static const char *say_fault(const struct port_change *change)
{
    int64_t hours = (change->time.ms - change->time.host->log.start_ms) / HOUR_MS + 1;
    bool is_noisy = hours > 0 && change->symbol_errors / hours >= SYMBOL_ERRORS_AN_HOUR;

    if (change->is_down)
        return "is down";
    if (change->went_down)
        return "went down and came back";
    if (change->is_slower)
        return "became slower";
    if (change->has_link_errors || is_noisy)
        return "has link errors";
    return NULL;
}

static void add_ports(const struct step *step, struct list *found, const struct list *changes,
                      enum strength strength, enum severity severity)
{
    const struct port_change *first = list_first(changes);

    if (!first)
        return;

    struct candidate *candidate =
        candidate_add(step, found, KIND_NIC_FAULT, strength, severity,
                      SAY(step, "port %s %s", first->name, say_fault(first)));
    FOR_EACH (const struct port_change, change, *changes) {
        if (!list_holds(&candidate->hosts, change->time.host))
            cite(candidate, change->evidence);
        suspect_host(step, candidate, change->time.host);
    }
    if (are_few(step, candidate->hosts.count))
        return;
    candidate->what =
        SAY(step, "%s, and the like%s", candidate->what, say_where(step, &candidate->hosts));
    candidate->next = "check the switch that they share";
    suspect_nobody(candidate);
}

void find_port_fault(const struct step *step, struct list *found)
{
    struct list fatal = {0};
    struct list others = {0};

    add_logged_ports(step, found);
    FOR_EACH (const struct host, host, step->hosts)
        FOR_EACH (const struct port_change, change, host->port_changes)
            if (say_fault(change))
                list_add(step->arena, broke_the_step(step, change) ? &fatal : &others, change);
    add_ports(step, found, &fatal, STRENGTH_HARDWARE_EVENT, SEVERITY_ERROR);
    add_ports(step, found, &others, STRENGTH_NONE, SEVERITY_WARNING);
}
