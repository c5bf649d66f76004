/*
 * A source turns the lines of other programs into events, and blames nobody. It is a table of
 * messages. Most are in messages/wordings.c, and need no code. Those of a report that spans lines
 * each have a function that reads them.
 */
#ifndef ANALYSIS_SOURCES_SOURCE_H
#define ANALYSIS_SOURCES_SOURCE_H

#include "analysis/model/remark.h"
#include "scan.h"

/* A pattern's first phrase is plain text, which the quick search looks for. */
#define PHRASE(text) "\\Q" text "\\E"
/* No phrase is shorter, which lets the search look at every fourth byte only. */
#define SHORTEST_PHRASE 9
#define MOST_MESSAGES 512
/* The type of a row that adds no event: its line goes with a failure of which another says more. */
#define NO_EVENT EVENT_TYPE_COUNT

/* Whom a line is about, before its named parts say more. */
enum about {
    ABOUT_PRINTER, /* The process that its prefixes name. */
    ABOUT_WORKER,  /* A child of that process, and so in the same task and on the same host. */
    ABOUT_OTHER,
};

struct message {
    const char *pattern;
    /* It finds the pattern's parts in the scan. If it is NULL, the fields below make the events. */
    void (*read)(struct scan *scan);

    const char *sample;
    enum event_type type;
    enum about about;
    struct signature fault; /* The role, kind, class and advice, if the line gives a kind. */
    enum slurm_reason reason;
    const char *text; /* The event's, unless a part gives it. */
    bool is_fatal;    /* No program goes on after it. */
    bool says_more;   /* Later rows of other types are tried on the line too. */
};

struct source {
    const struct message *messages;
    size_t count;
    /* For messages of several lines: is shown those that watch_next_lines asks for. May be NULL. */
    void (*read_any_line)(struct scan *scan);
};

extern const struct source wording_source, quote_source, launcher_source, kernel_source, ras_source,
    ras_json_source, python_source;

/* table.c: hands a line that is not NCCL's to each source that knows a phrase in it. */
void read_other_line(struct scan *scan);
void watch_next_lines(struct scan *scan, uint64_t count);
struct span message_phrase(const struct message *message);
/* Reads the first row that fits, of those whose phrase the line holds. Returns the last it read. */
const struct message *read_message(struct scan *scan, const struct source *source,
                                   const bool holds_phrase[]);

/* messages/parts.c: false if the message that has just matched turns out to say nothing. */
bool add_message_events(struct scan *scan, const struct message *message);
/* `subject`, with what the parts `host`, `rank`, `local_rank` and `pid` add to it. */
struct subject read_subject(const struct scan *scan, struct subject subject);

/* python.c: the type of the exception that the current line reports, or nothing. */
struct span find_exception_type(const struct scan *scan);
/* One that has the current line's prefix has begun, and not ended. */
bool is_amid_traceback(struct scan *scan);

/* remarks.c: keeps the current line, which is unclaimed or quotable. */
void keep_recent_line(struct scan *scan);
/* Adds what the lines that were kept come to, and forgets them. */
void add_remarks(struct scan *scan);

/* tone.c goes by a line's words alone. */
/* A stack, a progress bar or a launcher's teardown. It takes a line with no prefixes. */
bool is_noise(struct span text);
enum tone find_tone(struct span text);
/* The kind that an error's words suggest, or KIND_UNRECOGNIZED. */
enum kind find_topic(struct span text);
/* It tells of a peer or of a wait, so it may be a victim's. */
bool sounds_like_echo(struct span text);
/* What lines that differ only in their numbers have in common. It lasts until the next call. */
struct span find_shape(struct span text);

#endif
