/*
 * Uncaught exceptions. Many ranks' tracebacks come line by line in one file, so each is followed by
 * its prefix.
 */
#include "source.h"

#include "analysis/input/prefix.h"

/* Other ranks' lines can stand between two of a traceback's, but not more than this many. */
#define LONGEST_GAP 200

/* Lines with no prefix share one, however many processes write them. */
struct traceback {
    uint64_t open;
    uint64_t first_line;
    struct event *last; /* The last exception that it ended in. */
    bool follows_other; /* It was raised while that one was handled. */
    bool last_claimed;  /* That one was another source's, such as a lost connection. */
};

static struct traceback *find_traceback(struct scan *scan)
{
    struct prefix prefix = prefix_parse(scan->entry.text);
    const int64_t identity[] = {prefix.rank, prefix.task, prefix.pid};

    return table_item(&scan->job->arena, &scan->states.tracebacks, ARRAY_KEY(identity),
                      sizeof(struct traceback));
}

bool is_amid_traceback(struct scan *scan)
{
    return scan->position <= scan->states.traceback_line + LONGEST_GAP &&
           find_traceback(scan)->open;
}

/* The end of a file, as `tail` shows it, may lack the traceback's first line. So any will do. */
static void follow_traceback(struct scan *scan)
{
    scan->states.traceback_line = scan->position;
    watch_next_lines(scan, LONGEST_GAP);
}

static void read_opening(struct scan *scan)
{
    struct traceback *traceback = find_traceback(scan);

    scan->claimed = true;
    if (scan->position > scan->states.traceback_line + LONGEST_GAP)
        traceback->open = 0;
    if (!traceback->open++ && !traceback->follows_other)
        traceback->first_line = scan->entry.number;
    follow_traceback(scan);
}

static void read_chain(struct scan *scan)
{
    struct traceback *traceback = find_traceback(scan);

    scan->claimed = traceback->follows_other = true;
    if (traceback->last && traceback->last->count > 1)
        traceback->last->count--;
    else if (traceback->last)
        traceback->last->is_superseded = true;
}

/* Python prints these, and goes on. */
static void read_ignored(struct scan *scan)
{
    struct traceback *traceback = find_traceback(scan);

    traceback->follows_other = traceback->last_claimed = true;
}

/* A dotted name whose last part begins with a capital, before a colon or alone. Else empty. */
static struct span exception_type(struct span body)
{
    /* Other processes' lines begin with a word and a colon too, so a name with no dot needs more.
     */
    static const char pattern[] = "^(?:[\\w.]*\\.[A-Z]\\w+|(?=[A-Z])\\w*(?:Error|Exception)\\w*"
                                  "|StopIteration|KeyboardInterrupt)(?=:|\\s*$)";
    struct span rest = body;

    pattern_takes(pattern, &rest, NULL);
    return span_between(body.data, rest.data);
}

struct span find_exception_type(const struct scan *scan)
{
    return exception_type(prefix_parse(scan->entry.text).body);
}

/* A wording that we do not know may still be a victim's. */
static bool may_be_echo(struct span text)
{
    return pattern_finds(
        "torch\\.distributed\\.|[Cc]onnection|BrokenPipe|[Tt]imeout|imed out|NCCL|nccl"
        "|[Gg]loo|ActorDied|UNAVAILABLE",
        text, NULL);
}

/* Such an exception may name NCCL or a timeout, but no peer can cause it. */
static bool is_about_code(struct span type)
{
    return span_is_one_of(type, WORDS("ImportError", "ModuleNotFoundError", "AttributeError",
                                      "NameError", "TypeError"));
}

/* Pasted text often lacks its last line end, but a victim's exception may be cut too soon. */
static bool may_be_cut_echo(const struct scan *scan, struct span body, struct span type)
{
    return scan->entry.cut &&
           (span_equals(type, SPAN("RuntimeError")) || span_ends_with(body, type));
}

static void end_traceback(struct scan *scan, const struct prefix *prefix, struct span type)
{
    struct traceback *traceback = find_traceback(scan);
    /* PyTorch's own hook adds the rank, and only to an exception that nothing caught. */
    struct event event = {EVENT_EXCEPTION, scan_subject(scan), type, .is_fatal = prefix->rank >= 0,
                          .first_line = traceback->open ? traceback->first_line : 0};
    bool claimed = scan->claimed || span_equals(type, SPAN("KeyboardInterrupt")) ||
                   (traceback->follows_other && traceback->last_claimed);

    if (!traceback->open && !event.is_fatal)
        return;
    if (!is_about_code(type))
        event.may_be_echo = may_be_echo(prefix->body) || may_be_cut_echo(scan, prefix->body, type);
    if (event.may_be_echo)
        event.topic = find_topic(prefix->body);
    /* It stands for a child's failure, which may have no other witness. */
    scan->is_quotable |= span_ends_with(type, SPAN("CalledProcessError"));
    traceback->last = claimed ? NULL : scan_add_event(scan, event);
    traceback->last_claimed = claimed;
    traceback->follows_other = false;
    traceback->open -= traceback->open > 0;
    scan->claimed = true;
}

static void read_any_line(struct scan *scan)
{
    if (!scan->states.traceback_line || scan->position > scan->states.traceback_line + LONGEST_GAP)
        return;

    struct prefix prefix = prefix_parse(scan->entry.text);
    struct span type = exception_type(prefix.body);
    if (type.size) {
        end_traceback(scan, &prefix, type);
    } else if (span_starts_with(span_trim(prefix.body), SPAN("File \""))) {
        follow_traceback(scan);
    }
    scan->claimed |= span_starts_with(prefix.body, SPAN("  "));
}

/* The C++ runtime prints `  what():  TEXT` for an exception that nothing caught. */
static void read_what(struct scan *scan)
{
    if (!scan->claimed)
        scan_add_event(
            scan, (struct event){EVENT_EXCEPTION, scan_subject(scan), SPAN("C++"), .is_fatal = true,
                                 .may_be_echo = may_be_echo(part_text(&scan->parts, "text"))});
}

static const struct message messages[] = {
    {PHRASE("Traceback (most recent call last):"), .read = read_opening},
    {PHRASE("During handling of the above exception"), .read = read_chain},
    {PHRASE("The above exception was the direct cause"), .read = read_chain},
    {PHRASE("Exception ignored in"), .read = read_ignored},
    {PHRASE("--- Logging error ---"), .read = read_ignored},
    {PHRASE("  what():  ") "(?<text>.*)", .read = read_what},
    {PHRASE("]:   File \""), .read = follow_traceback},
    {PHRASE("]: RuntimeError: "), .read = follow_traceback},
};

const struct source python_source = {messages, COUNT_OF(messages), read_any_line};
