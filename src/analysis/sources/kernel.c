/*
 * The kernel's lines, as dmesg, journalctl and syslog print them. Messages quote names that users
 * chose, so prefixes are taken off from the line's start, and never searched for.
 */
#include "source.h"

#include "analysis/model/thresholds.h"

#include <time.h>

/* A hung task's call trace ends within this many lines. */
#define LONGEST_TRACE 100
/* The time ends within this many bytes. */
#define LONGEST_TIME_PREFIX 80

/* A message's later lines are indented further, to where its text began. */
#define LATER_LINE "^\\s{9}"
/* As `srun --label` and pdsh put it. */
#define LABEL "^\\s*[^ ]*: "
/* All before the first bracket, or with the first word that has a time of day. */
#define DATE "^.{0,79}?(?:(?=\\[)|:\\d.:[^ ]* ?)"
/* dmesg's time and caller, and a launcher's `[rank3]:` or `[1,0]<stdout>:`. */
#define BRACKETS "^(?:\\[[^]]{0,38}\\](?:<stdout>)?:?\\s*)*"
/* syslog and journalctl put `HOST kernel: ` before the text, and a time zone may come first. */
#define SYSLOG "^(?:|[^ ]* )(?<host>[\\w.-]*) kernel: "

static struct span take_syslog_host(struct span *line)
{
    struct parts parts;

    return pattern_takes(SYSLOG, line, &parts) ? part_text(&parts, "host") : SPAN("");
}

static bool parse_line(struct span line, struct event *event)
{
    if (pattern_finds(LATER_LINE, line, NULL))
        return false;
    if (kernel_event_parse(span_trim(line), &event->kernel))
        return true;
    pattern_takes(LABEL, &line, NULL);
    if (pattern_finds(LATER_LINE, line, NULL))
        return false;
    line = span_trim(line);
    if (kernel_event_parse(line, &event->kernel))
        return true;

    event->subject.host = take_syslog_host(&line);
    if (!event->subject.host.size) {
        pattern_takes(DATE, &line, NULL);
        pattern_takes(BRACKETS, &line, NULL);
        event->subject.host = take_syslog_host(&line);
    }
    pattern_takes(BRACKETS, &line, NULL);
    return kernel_event_parse(line, &event->kernel);
}

bool is_kernel_line(struct span line)
{
    return parse_line(line, &(struct event){0});
}

/* syslog gives no year, so it is the one that puts the date nearest to the job's start. */
static int guess_year(const struct scan *scan, const struct tm *date)
{
    const int half_a_year = 6;
    time_t start = (time_t)(scan->step->header.start_ms / SECOND_MS);
    struct tm job = {0};

    gmtime_r(&start, &job);
    return job.tm_year + (job.tm_mon - date->tm_mon) / (half_a_year + 1);
}

static void set_dates(struct event *event, struct tm date, bool has_zone)
{
    int64_t offset = date.tm_gmtoff;
    struct tm local = date;

    local.tm_isdst = -1;
    event->dates_ms[0] = event->dates_ms[1] = (timegm(&date) - offset) * SECOND_MS;
    if (!has_zone)
        event->dates_ms[1] = mktime(&local) * SECOND_MS;
}

/* The date comes before the message. dmesg's usual seconds since boot are none. */
static void read_date(const struct scan *scan, struct event *event)
{
    static const char *const formats[] = {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S",
                                          "%b %d %H:%M:%S %Y]", "%b %d %H:%M:%S"};
    char prefix[LONGEST_TIME_PREFIX + 1];

    span_copy(span_first(scan->entry.text, LONGEST_TIME_PREFIX), prefix, sizeof prefix);
    for (const char *at = prefix; *at; at++)
        for (size_t i = 0; i < COUNT_OF(formats); i++) {
            struct tm date = {.tm_year = -1};
            const char *rest = strptime(at, formats[i], &date);

            if (!rest)
                continue;
            if (date.tm_year == -1)
                date.tm_year = guess_year(scan, &date);
            rest += strspn(rest, ".,0123456789");

            bool has_zone = *rest != ' ' && strptime(rest, "%z", &date);
            set_dates(event, date, has_zone);
            return;
        }
}

static int64_t read_uptime(const struct scan *scan)
{
    struct parts parts;

    pattern_finds("\\[ *(?<seconds>\\d{1,10})\\.\\d{6}\\]|$", scan->entry.text, &parts);
    return part_number(&parts, "seconds", 0);
}

static void read_kernel_line(struct scan *scan)
{
    struct event event = {EVENT_KERNEL, .subject = nobody};

    if (!parse_line(scan->entry.text, &event))
        return;
    if (!event.subject.host.size)
        event.subject.host = scan_subject(scan).host;
    if (scan->joins && scan->step->has_records)
        read_date(scan, &event);
    if (scan->joins && !event.dates_ms[0])
        event.uptime_s = read_uptime(scan);
    /* An Xid's pid can be that of a bystander, such as nvidia-smi. */
    if (event.kernel.type != KERNEL_XID)
        event.subject.pid = event.kernel.pid;

    struct event *added = scan_add_event(scan, event);
    if (event.kernel.type == KERNEL_HUNG_TASK) {
        scan->states.hung_task = added;
        watch_next_lines(scan, LONGEST_TRACE);
    }
}

static void read_trace(struct scan *scan)
{
    struct event *hung = scan->states.hung_task;

    if (!hung || scan->position > hung->position + LONGEST_TRACE)
        return;
    hung->is_in_file_system |= pattern_finds(
        "^(?=.*\\+0x).*(?:nfs|mmfs|lustre|ptlrpc|fuse|ceph|beegfs|wekafs)", scan->entry.text, NULL);
}

/* kernel_event_parse has the whole wordings. */
static const struct message messages[] = {
    {PHRASE("NVRM: Xid ("), .read = read_kernel_line},
    {PHRASE("fallen off the bus"), .read = read_kernel_line},
    {PHRASE("SXid (PCI:"), .read = read_kernel_line},
    {PHRASE("mlx5_core "), .read = read_kernel_line},
    {PHRASE("Admin queue is closed"), .read = read_kernel_line},
    {PHRASE("completion for admin cmd"), .read = read_kernel_line},
    {PHRASE("completion (polling) timeout"), .read = read_kernel_line},
    {PHRASE("ut of memory: Kill"), .read = read_kernel_line},
    {PHRASE(" blocked for more than "), .read = read_kernel_line},
    {PHRASE(" blocked in I/O wait for "), .read = read_kernel_line},
    {PHRASE("nfs: server "), .read = read_kernel_line},
    {PHRASE(" was lost; in progress operations"), .read = read_kernel_line},
    {PHRASE("This client was evicted by "), .read = read_kernel_line},
    {PHRASE("Connection restored to "), .read = read_kernel_line},
    {PHRASE("PCIe Bus Error: "), .read = read_kernel_line},
    {PHRASE(" UE memory "), .read = read_kernel_line},
    {PHRASE("hardware memory corruption"), .read = read_kernel_line},
};

const struct source kernel_source = {messages, COUNT_OF(messages), read_trace};
