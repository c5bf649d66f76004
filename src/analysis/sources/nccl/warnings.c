/* Reads warnings, and from the few INFO lines that the table of signatures knows. */
#include "analysis/sources/source.h"
#include "nccl.h"

/* Later patterns are counted with the last. */
#define UNKNOWN_WARNING_LIMIT 1000
#define SHAPE_LIMIT 200
#define NAME "[\\w.:%-]++"

static struct span find_name(const char *pattern, struct span message)
{
    struct parts parts;

    return pattern_finds(pattern, message, &parts) ? part_text(&parts, "name") : SPAN("");
}

/* NCCL prints a socket's address as NAME<PORT>, and a queue pair's as a GID. */
struct span find_peer(struct span message)
{
    struct span address = find_name("(?<![\\w.:%-])(?<name>" NAME ")<\\d", message);

    return address.size ? address : find_name("remote GID (?<name>" NAME ")", message);
}

struct span find_adapter(struct span message)
{
    return find_name("(?:NET/IB : (?=[\\w.%-]*:)| on dev | hca )(?<name>" NAME ")", message);
}

static struct unknown_warning *count_unknown_warning(struct scan *scan)
{
    struct step *step = scan->step;
    struct key key = {&step->unknown_warnings, 0,
                      span_first(find_shape(scan->line.message), SHAPE_LIMIT)};
    struct unknown_warning *unknown = table_find(&step->table, key);

    if (!unknown && step->unknown_warnings.count == UNKNOWN_WARNING_LIMIT)
        unknown = step->unknown_warnings.items[UNKNOWN_WARNING_LIMIT - 1];
    if (!unknown) {
        unknown = *table_place(step->arena, &step->table, key) =
            arena_alloc(step->arena, sizeof *unknown);
        unknown->evidence = scan_evidence(scan);
        list_add(step->arena, &step->unknown_warnings, unknown);
    }
    unknown->count++;
    return scan->nccl.reading->last_unknown = unknown;
}

static void add_warning(struct scan *scan, const struct signature *signature, bool weak)
{
    struct span message = scan->line.message;
    struct span peer = find_peer(message);
    struct complaint complaint = {
        .signature = signature,
        .process = scan->process,
        .tid = scan->line.tid,
        .time = {scan_time(scan), scan->process->host},
        .weak = weak,
        .early = scan->process->stage < STAGE_NETWORK && scan->line.tid == scan->process->pid,
        .evidence = {scan->file, scan->entry.number, NULL},
    };

    if (signature->role == ROLE_UNKNOWN && !weak)
        complaint.unknown = count_unknown_warning(scan);
    if (scan->entry.cut && peer.data + peer.size == message.data + message.size)
        peer.size = 0;
    complaint_add(scan->step, complaint, find_adapter(message), peer, scan_text(scan));
    step_add_alias(scan->step, scan->process->host,
                   find_name("local GID index .*?local GID (?<name>" NAME ")", message));
}

/* `weak` is for a backtrace or a retry, which a warning outweighs. */
static void take_signature(struct scan *scan, const struct signature *signature, bool weak)
{
    struct step *step = scan->step;

    if (signature->role == ROLE_STRAY) {
        scan->process->host->had_stray_client = true;
    } else if (signature->role == ROLE_ECHO) {
        scan->process->echoed |= !weak;
        if (!step->echo.text)
            step->echo = scan_evidence(scan);
    } else if (signature->role != ROLE_HARMLESS) {
        add_warning(scan, signature, weak);
    }
    /* The plugin's errors on its way to giving up broke nothing. */
    if (signature->role == ROLE_RDMA_LOST)
        forgive_thread(scan, true);
}

void read_warning(struct scan *scan)
{
    const struct line *line = &scan->line;
    const char *begin = line->source.size ? line->source.data : line->message.data;
    const struct signature *signature = match_warning(span_from(line->message, begin));

    /* Pasted text often lacks its last line end, but a log that lacks it was cut. */
    if (signature->role == ROLE_UNKNOWN && scan->entry.cut && scan->host)
        return;
    scan->step->has_warnings = true;
    take_signature(scan, signature, false);
}

bool read_backtrace(struct scan *scan)
{
    /* FILE:LINE -> CODE, perhaps with a (FUNCTION) before the arrow. */
    if (!pattern_finds("^(?![A-Z])[^ :]*:[^ ]* (?:\\([^ ]* )?-> ", scan->line.message, NULL))
        return false;

    const struct signature *signature = match_backtrace(scan->line.message);
    if (signature)
        take_signature(scan, signature, true);
    return true;
}

bool read_info_signature(struct scan *scan)
{
    const struct signature *signature = match_info(scan->line.message);

    if (signature) {
        take_signature(scan, signature, signature->role == ROLE_PAIR);
        if (!scan->entry.cut)
            read_trait(scan);
    }
    return signature != NULL;
}

void forgive_thread(struct scan *scan, bool only_plugin)
{
    FOR_EACH (struct complaint, complaint, scan->process->complaints) {
        const struct signature *signature = complaint->signature;
        bool own = complaint->tid == scan->line.tid;
        bool of_plugin = signature->kind == KIND_OFI_ERROR || signature->role == ROLE_UNKNOWN;

        if (only_plugin)
            complaint->survived |= own && of_plugin;
        else
            complaint->survived |= own || complaint->early || complaint->weak;
    }
}
