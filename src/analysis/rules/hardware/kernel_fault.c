/*
 * Did the kernel report a fault of a GPU, an adapter, memory or a file system? Each type of event
 * has an effect, from a table, and an Xid has that of its number. A fatal one is a hardware event
 * against its host, and against the rank that used that GPU. An event about another job's GPU, or
 * a file server that came back, is a note. One that most hosts report names nobody.
 */
#include "analysis/rules/rule.h"

#include <inttypes.h>

enum effect {
    EFFECT_NONE,        /* It follows another, or needs no action. */
    EFFECT_WEAR,        /* The hardware needs care, but the job can go on. */
    EFFECT_APPLICATION, /* A program's own kernel can cause it. */
    EFFECT_POSSIBLE,    /* It is the cause if nothing better is. */
    EFFECT_FATAL,
};

/* By NVIDIA's catalog. The others are notices, consequences, or numbers that we do not know. */
static const struct {
    int64_t first, last;
    enum effect effect;
} xids[] = {
    {46, 46, EFFECT_FATAL},       {48, 48, EFFECT_FATAL},       {54, 54, EFFECT_FATAL},
    {62, 62, EFFECT_FATAL},       {64, 64, EFFECT_FATAL},       {74, 74, EFFECT_FATAL},
    {79, 79, EFFECT_FATAL},       {94, 95, EFFECT_FATAL},       {109, 110, EFFECT_FATAL},
    {119, 120, EFFECT_FATAL},     {136, 136, EFFECT_FATAL},     {140, 140, EFFECT_FATAL},
    {143, 150, EFFECT_FATAL},     {155, 156, EFFECT_FATAL},     {158, 158, EFFECT_FATAL},
    {171, 172, EFFECT_FATAL},     {11, 11, EFFECT_APPLICATION}, {13, 13, EFFECT_APPLICATION},
    {25, 25, EFFECT_APPLICATION}, {31, 32, EFFECT_APPLICATION}, {69, 69, EFFECT_APPLICATION},
    {80, 80, EFFECT_APPLICATION}, {63, 63, EFFECT_WEAR},        {92, 92, EFFECT_WEAR},
};

/* Those with no words are other rules' business. */
static const struct {
    enum kind kind;
    enum effect effect;
    const char *what;
} meanings[KERNEL_EVENT_TYPE_COUNT] = {
    [KERNEL_XID] = {KIND_GPU_XID, EFFECT_NONE, "a GPU reported Xid"},
    [KERNEL_SXID_FATAL] = {KIND_GPU_XID, EFFECT_FATAL, "an NVSwitch reported the fatal SXid"},
    [KERNEL_SXID] = {KIND_GPU_XID, EFFECT_NONE, "an NVSwitch reported SXid"},
    [KERNEL_ADAPTER_FATAL] = {KIND_NIC_FAULT, EFFECT_FATAL, "a network adapter failed"},
    [KERNEL_ADAPTER_LINK_DOWN] = {KIND_NIC_FAULT, EFFECT_POSSIBLE,
                                  "a network adapter's link went down"},
    [KERNEL_HUNG_TASK] = {KIND_PROCESS_STUCK, EFFECT_POSSIBLE,
                          "a process was blocked in the kernel for minutes"},
    [KERNEL_FILESYSTEM_LOST] = {KIND_FILESYSTEM_HANG, EFFECT_POSSIBLE,
                                "a file server stopped answering"},
    [KERNEL_PCIE_FATAL] = {KIND_NODE_FAILURE, EFFECT_FATAL, "a PCIe device had a fatal error"},
    [KERNEL_MEMORY_FATAL] = {KIND_NODE_FAILURE, EFFECT_FATAL,
                             "host memory had an uncorrectable error"},
};

static const struct process *find_gpu_user(const struct event *event)
{
    return table_find(&event->process->host->gpus, NUMBER_KEY(event->kernel.bus));
}

bool concerns_step(const struct step *step, const struct event *event)
{
    const struct host *host = event->process->host;

    bool is_unlisted = step->listed_count && !host->listed;

    if (has_name(host) && is_unlisted)
        return false;
    if (event->kernel.type != KERNEL_XID || event->kernel.bus < 0)
        return true;
    if (host->gpus.count)
        return find_gpu_user(event) != NULL;
    /* The plugin records all of a node's GPUs, and a pid only if it is the step's. */
    return !event->time_ms || event->kernel.pid >= 0;
}

/* `recoveries` has each host's last word that a file server is back. */
static enum effect find_own_effect(const struct step *step, const struct event *event,
                                   const struct table *recoveries)
{
    if (!concerns_step(step, event) || event->kernel.nonfatal)
        return EFFECT_NONE;
    if (event->kernel.type == KERNEL_FILESYSTEM_LOST) {
        const struct event *back = table_find(recoveries, POINTER_KEY(event->process->host));

        if (back && back->order > event->order)
            return EFFECT_NONE;
    }
    if (event->kernel.type == KERNEL_XID)
        for (size_t i = 0; i < COUNT_OF(xids); i++)
            if (event->kernel.number >= xids[i].first && event->kernel.number <= xids[i].last)
                return xids[i].effect;
    return meanings[event->kernel.type].effect;
}

/* A fault from just before the step may have broken it, or may have been mended. */
static enum effect effect_of(const struct step *step, const struct event *event,
                             const struct table *recoveries)
{
    enum effect effect = find_own_effect(step, event, recoveries);

    if (!event->may_be_earlier)
        return effect;
    return effect == EFFECT_FATAL && step->outcome == OUTCOME_FAILED ? EFFECT_POSSIBLE
                                                                     : EFFECT_NONE;
}

static const char *describe(const struct step *step, const struct event *event)
{
    const char *what = meanings[event->kernel.type].what;
    struct list hosts = {0};

    if (event->is_in_file_system)
        return "a process was blocked in a file system for minutes";
    if (event->kernel.number >= 0)
        what = SAY(step, "%s %" PRId64, what, event->kernel.number);
    if (event->may_be_earlier)
        what = SAY(step, "%s, perhaps before the step began", what);
    list_add(step->arena, &hosts, event->process->host);
    if (!concerns_step(step, event))
        what = SAY(step, "%s%s, but the job is not known to have used it", what,
                   say_where(step, &hosts));
    return what;
}

static void suspect_hosts(const struct step *step, struct candidate *candidate,
                          const struct list *events)
{
    FOR_EACH (const struct event, event, *events) {
        const struct process *user = event->kernel.type == KERNEL_XID ? find_gpu_user(event) : NULL;

        suspect_process(step, candidate, user ? user : event->process);
    }
    /* The same on most hosts is the doing of a server, a switch or the program. */
    bool is_common = !are_few(step, candidate->hosts.count);

    if (step->logged_count <= 1)
        is_common = candidate->hosts.count > 2;
    if (is_common)
        suspect_nobody(candidate);
}

/* `events` are of one type and effect. */
static void add_fault(const struct step *step, struct list *found, const struct list *events,
                      enum effect effect)
{
    const struct event *first = list_first(events);
    enum kind kind = meanings[first->kernel.type].kind;

    if (first->is_in_file_system)
        kind = KIND_FILESYSTEM_HANG;

    struct candidate *candidate = add_symptom(step, found, first, kind, describe(step, first));
    if (effect == EFFECT_NONE) {
        candidate->strength = STRENGTH_NONE;
        candidate->severity = SEVERITY_NOTE;
        return;
    }
    if (effect == EFFECT_APPLICATION) {
        candidate->class = CLASS_PROGRAM;
        candidate->next =
            "suspect the program's own kernels first, and run it under compute-sanitizer";
        return;
    }
    suspect_hosts(step, candidate, events);
    candidate->strength = effect == EFFECT_FATAL ? STRENGTH_HARDWARE_EVENT : STRENGTH_ABSENCE;
    if (effect == EFFECT_WEAR)
        candidate->severity = SEVERITY_WARNING;
    if (effect == EFFECT_POSSIBLE && step->outcome == OUTCOME_RUNNING)
        candidate->severity = SEVERITY_WARNING;
}

void find_kernel_fault(const struct step *step, struct list *found)
{
    struct list groups[KERNEL_EVENT_TYPE_COUNT][EFFECT_FATAL + 1] = {{{0}}};
    struct list events = events_of(step, EVENT_KERNEL);
    struct table recoveries = {0};

    FOR_EACH (struct event, event, events)
        if (event->kernel.type == KERNEL_FILESYSTEM_BACK)
            table_set(step->arena, &recoveries, POINTER_KEY(event->process->host), event);
    FOR_EACH (const struct event, event, events)
        if (meanings[event->kernel.type].what)
            list_add(step->arena, &groups[event->kernel.type][effect_of(step, event, &recoveries)],
                     event);
    for (size_t type = 0; type < KERNEL_EVENT_TYPE_COUNT; type++)
        for (enum effect effect = EFFECT_NONE; effect <= EFFECT_FATAL; effect++)
            if (groups[type][effect].count)
                add_fault(step, found, &groups[type][effect], effect);
}
