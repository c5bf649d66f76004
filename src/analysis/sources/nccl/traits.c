/* Reads the INFO lines in which NCCL says what it runs on: releases, networks, adapters. */
#include "nccl.h"

#include "analysis/model/environment.h"
#include "nccld/record.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void set_trait(struct scan *scan, enum trait_id id, struct span value, int64_t score)
{
    struct trait *trait = &scan->process->host->traits[id];

    if (!trait->value || score > trait->score)
        *trait = (struct trait){arena_text(scan->step->arena, value), score, scan_evidence(scan),
                                scan->process, .has_lower = trait->value != NULL};
    else if (score < trait->score)
        trait->has_lower = true;
    else if (scan->process != trait->process)
        trait->is_shared = true;
}

static void set_switch(struct scan *scan, enum trait_id id, bool on)
{
    set_trait(scan, id, on ? SPAN("on") : SPAN("off"), on);
}

static void set_release(struct scan *scan, int64_t first, int64_t last)
{
    struct release_range *release = &scan->process->release;

    if (!release->first || (first == last && release->first != release->last))
        *release = (struct release_range){first, last, scan_evidence(scan)};
}

static void read_version(struct scan *scan, struct span rest)
{
    struct parts parts;

    if (!pattern_finds("^" NUMBER("major") "\\." NUMBER("minor") "\\." NUMBER("patch"), rest,
                       &parts))
        return;
    int64_t series = 100 * part_number(&parts, "major", 0) + part_number(&parts, "minor", 0);
    int64_t release = 100 * series + part_number(&parts, "patch", 0);
    set_release(scan, release, release);
}

/* Before 2.22 only rank 0 prints its version, but the wording of this line dates the others. */
static void read_plugin(struct scan *scan, struct span rest)
{
    static const struct {
        const char *opening;
        int64_t first, last;
    } wordings[] = {
        {" : No plugin found (libnccl-net.so).", 20400, 20499},
        {" : No plugin found (", 20500, 21699},
        {" : Plugin load (", 21700, 21899},
        {" : dlerror=", 21900, 22099},
        {": No plugin found (", 22100, 22199},
        {": Could not find:", 22200, 99999},
    };

    for (size_t i = 0; i < COUNT_OF(wordings); i++)
        if (span_starts_with(rest, span_of(wordings[i].opening))) {
            set_release(scan, wordings[i].first, wordings[i].last);
            return;
        }
}

static void read_driver(struct scan *scan, struct span rest)
{
    uint64_t version;

    if (span_to_number(rest, &version) && version <= INT32_MAX)
        set_trait(scan, TRAIT_DRIVER, rest, (int64_t)version);
}

static void read_network(struct scan *scan, struct span rest)
{
    /* On a shared stdout, another process's line may have run into this one. */
    if (span_find(rest, SPAN("NCCL ")))
        return;
    set_trait(scan, TRAIT_NETWORK, rest, !span_equals(rest, SPAN("Socket")));
    reach_stage(scan, STAGE_NETWORK);
    forgive_thread(scan, true);
}

static enum interface_score rate_interface(struct span name, struct span address)
{
    if (span_starts_with_one_of(name, WORDS("docker", "veth", "virbr", "br-")))
        return INTERFACE_HOST_ONLY;
    if (span_equals(name, SPAN("lo")) || span_starts_with(address, SPAN("127.")))
        return INTERFACE_HOST_ONLY;
    if (span_starts_with_one_of(address, WORDS("172.17.", "fe80:")))
        return INTERFACE_DOUBTFUL;
    return INTERFACE_GOOD;
}

/* Each is `[N]NAME:ADDRESS<PORT>`. A name may hold a colon, as in eth0:1. */
static void read_interfaces(struct scan *scan, struct span rest)
{
    static const char pattern[] = "^(?:[^<]* )?(?:\\[\\d+\\])?(?<name>[^:<]+):(?|(?:[^:<]*:)?"
                                  "(?<address>(?<subnet>\\d+\\.\\d+)\\.[\\d.]+)|([^<]+))(?:<|$)";

    for (struct parts parts; pattern_takes(pattern, &rest, &parts);) {
        struct span name = part_text(&parts, "name");
        struct span address = part_text(&parts, "address");

        step_add_alias(scan->step, scan->process->host, address);
        set_trait(scan, TRAIT_INTERFACE, name, rate_interface(name, address));
        if (part_text(&parts, "subnet").size)
            set_trait(scan, TRAIT_SUBNET, part_text(&parts, "subnet"), 0);
    }
}

/* Before 2.4: `CUDA Dev 0, IP Interfaces : lo(SOC) eth0(PXB)` */
static void read_old_interfaces(struct scan *scan, struct span rest)
{
    if (take_past(&rest, SPAN("IP Interfaces : "))) {
        struct span name = span_take_until(&rest, '(');

        set_trait(scan, TRAIT_INTERFACE, name, rate_interface(name, SPAN("")));
    }
}

static void read_link_layer(struct scan *scan, struct span adapters)
{
    bool has_roce = span_find(adapters, SPAN("/RoCE")) != NULL;

    if (span_find(adapters, SPAN("/IB")))
        set_trait(scan, TRAIT_LINK_LAYER, has_roce ? SPAN("mixed") : SPAN("InfiniBand"), 0);
    else if (has_roce)
        set_trait(scan, TRAIT_LINK_LAYER, SPAN("RoCE"), 0);
}

/* `[0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]; OOB eth0:10.0.0.1<0>` */
static void read_adapters(struct scan *scan, struct span rest)
{
    const char *end = span_find(rest, SPAN("; OOB"));
    int64_t count = 0;

    if (!end) /* The line was cut, and its list with it. */
        return;
    for (const char *at = rest.data; at < end; at++)
        count += at[0] == '[' && isdigit((unsigned char)at[1]);

    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, count);
    set_trait(scan, TRAIT_ADAPTERS, span_of(digits), count);
    read_link_layer(scan, span_between(rest.data, end));
    read_interfaces(scan, span_from(rest, end));
}

static void set_gdr(struct scan *scan, enum gdr_score score)
{
    set_trait(scan, TRAIT_GDR, score == GDR_ON ? SPAN("on") : SPAN("off"), score);
}

static void read_route(struct scan *scan, struct span rest)
{
    if (!take_past(&rest, SPAN("via NET/")))
        return;
    scan->step->spans_nodes = true;
    if (span_starts_with(rest, SPAN("Socket")))
        set_trait(scan, TRAIT_NETWORK, SPAN("Socket"), 0);
    else
        set_gdr(scan, take_past(&rest, SPAN("/GDRDMA")) ? GDR_ON : GDR_UNUSED);
}

bool read_channel(struct scan *scan)
{
    struct span message = scan->line.message;

    if (message.size < sizeof "Channel" || memcmp(message.data, "Channel ", sizeof "Channel") != 0)
        return false;

    /* These are most of a log's lines, so leave them unread once they can say nothing new. */
    const struct host *host = scan->process->host;
    const struct trait *gdr = &host->traits[TRAIT_GDR];
    bool knows_route = scan->step->spans_nodes && (gdr->value || uses_sockets(host));
    if (!knows_route || (gdr->score != GDR_ON && memchr(message.data, 'G', message.size)))
        read_route(scan, message);
    return true;
}

/* One rank without GPUDirect turns this to 0 on all. */
static void read_rings(struct scan *scan, struct span rest)
{
    scan->step->connected = true;
    if (span_ends_with(rest, SPAN("GDR 0")))
        set_gdr(scan, GDR_OFF_SOMEWHERE);
}

static void read_gdr(struct scan *scan, struct span rest)
{
    bool on = span_starts_with(rest, SPAN("Enabled"));
    bool of_module = span_find(rest, SPAN("abled for HCA")) != NULL;

    if (of_module)
        set_switch(scan, TRAIT_GDR_MODULE, on);
    /* With the module loaded, the GPU may still be too far from the adapter. */
    if (!on || !of_module)
        set_gdr(scan, on ? GDR_ON : GDR_OFF_HERE);
}

/* `NET/NAME : GPU Direct RDMA Disabled for HCA 0`, as it always is for Socket and FastSocket. */
static void read_net(struct scan *scan, struct span rest)
{
    struct span name = span_take_until(&rest, ':');

    if (span_take_prefix(&rest, SPAN(" GPU Direct RDMA ")) && !span_find(name, SPAN("Socket")))
        read_gdr(scan, rest);
}

static void read_nvls_support(struct scan *scan, struct span rest)
{
    set_switch(scan, TRAIT_NVLS_SUPPORT, !span_starts_with(rest, SPAN("not")));
}

/* `16 coll channels, 0 collnet channels, 16 nvls channels, ...` */
static bool read_channel_counts(struct scan *scan, struct span message)
{
    const char *nvls = span_find(message, SPAN(" nvls channels"));

    /* Only the first communicator is sure to be alike on all hosts. */
    if (nvls && scan->process->stage < STAGE_READY)
        set_switch(scan, TRAIT_NVLS_CHANNELS,
                   !span_ends_with(span_between(message.data, nvls), SPAN(" 0")));
    return nvls != NULL;
}

/* `NCCL_NAME set by environment to VALUE` or `set to`, with a final dot if it is a number. */
static bool read_setting(struct scan *scan)
{
    static const char pattern[] =
        "^(?<name>NCCL_[^ =]*) set (?:by environment )?to (?<value>.*?)\\.?$";
    struct parts parts;
    struct record field;

    if (scan->line.message.data[0] != 'N' || !pattern_finds(pattern, scan->line.message, &parts))
        return false;
    struct span name = part_text(&parts, "name");
    struct span value = part_text(&parts, "value");

    /* The value is kept as a record would have it. */
    field.size = 0;
    if (!record_add_cut(&field, name, value, RECORD_LIMIT / 2))
        return false;
    value = span_skip((struct span){field.text, field.size}, name.size + strlen(" ="));

    struct assignment *assignment = step_assign(scan->step, scan->process, ENV_LOGGED, name, value);
    if (assignment)
        assignment->evidence = scan_evidence(scan);
    return true;
}

bool read_trait(struct scan *scan)
{
    static const struct {
        struct span opening;
        void (*read)(struct scan *scan, struct span rest);
    } readers[] = {
        {SPAN_INIT("Ring "), read_route},
        {SPAN_INIT("Connected all rings"), read_rings},
        {SPAN_INIT("Bootstrap : Using"), read_interfaces},
        {SPAN_INIT("Bootstrap: Using"), read_interfaces},
        {SPAN_INIT("NET/Socket : Using"), read_interfaces},
        {SPAN_INIT("NET : Using interface"), read_interfaces},
        {SPAN_INIT("CUDA Dev "), read_old_interfaces},
        {SPAN_INIT("NET/IB : Using"), read_adapters},
        {SPAN_INIT("NET/Plugin"), read_plugin},
        {SPAN_INIT("NET/"), read_net},
        {SPAN_INIT("GPU Direct RDMA "), read_gdr},
        {SPAN_INIT("NVLS multicast support is "), read_nvls_support},
        {SPAN_INIT("Using network "), read_network},
        {SPAN_INIT("Using internal Network "), read_network},
        {SPAN_INIT("cudaDriverVersion "), read_driver},
        {SPAN_INIT("NCCL version "), read_version},
        {SPAN_INIT("RCCL version : "), read_version},
        {SPAN_INIT("RCCL version "), read_version},
    };
    struct span message = scan->line.message;

    if (isdigit((unsigned char)message.data[0]))
        return read_channel_counts(scan, message);
#pragma GCC unroll 32 /* Each first byte becomes a constant. */
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        struct span opening = readers[i].opening;

        if (message.data[0] == opening.data[0] && span_starts_with(message, opening)) {
            readers[i].read(scan, span_skip(message, opening.size));
            return true;
        }
    }
    return read_setting(scan);
}
