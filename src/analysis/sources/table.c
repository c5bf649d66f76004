/*
 * The table of sources, and one search for the phrases of all their messages. Most of a job's
 * output holds none, so the search must be quick. It is built from the phrases themselves, and so
 * cannot miss one.
 */
#include "source.h"

#include <assert.h>
#include <string.h>

/* Python's comes last, since it takes only the exceptions that no other source has claimed. */
static const struct source *const sources[] = {
    &wording_source, &quote_source,    &launcher_source, &kernel_source,
    &ras_source,     &ras_json_source, &python_source,
};

/*
 * The line is sampled every STRIDE bytes. Wherever a phrase stands, one sample is then equal to one
 * of the phrase's first STRIDE samples, and those are in the index.
 */
#define STRIDE 4
#define SAMPLE_SIZE (SHORTEST_PHRASE - STRIDE + 1)
#define HASH_BITS 16
#define BUCKET_COUNT 4096

struct sample {
    struct span phrase;
    size_t offset;  /* Of the sample in the phrase. */
    size_t message; /* Counted through all sources. */
    const struct sample *next;
};

static struct {
    uint64_t hashes[(1 << HASH_BITS) / 64];
    const struct sample *buckets[BUCKET_COUNT];
    struct sample samples[MOST_MESSAGES][STRIDE];
    size_t message_count;
} known;

static unsigned hash_sample(const char *text)
{
    uint32_t head;
    uint16_t tail;

    _Static_assert(sizeof head + sizeof tail == SAMPLE_SIZE, "the two make a sample");
    memcpy(&head, text, sizeof head);
    memcpy(&tail, text + sizeof head, sizeof tail);
    return (head + tail * 31U) * 0x9e3779b1U >> (32 - HASH_BITS);
}

struct span message_phrase(const struct message *message)
{
    const char *start = strstr(message->pattern, "\\Q") + 2;

    return span_between(start, strstr(start, "\\E"));
}

static void add_phrase(struct span phrase)
{
    size_t message = known.message_count++;

    assert(phrase.size >= SHORTEST_PHRASE && message < MOST_MESSAGES);
    for (size_t offset = 0; offset < STRIDE; offset++) {
        unsigned hash = hash_sample(phrase.data + offset);
        const struct sample **bucket = &known.buckets[hash % BUCKET_COUNT];

        known.hashes[hash / 64] |= UINT64_C(1) << hash % 64;
        known.samples[message][offset] = (struct sample){phrase, offset, message, *bucket};
        *bucket = &known.samples[message][offset];
    }
}

static void build_index(void)
{
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        for (size_t row = 0; row < sources[i]->count; row++)
            add_phrase(message_phrase(&sources[i]->messages[row]));
}

/* Marks the messages whose phrases the line holds. If there is none, it leaves `holds` unset. */
static bool find_phrases(struct span line, bool holds[MOST_MESSAGES])
{
    bool holds_any = false;

    for (size_t at = 0; at + SAMPLE_SIZE <= line.size; at += STRIDE) {
        unsigned hash = hash_sample(line.data + at);

        if (!(known.hashes[hash / 64] >> hash % 64 & 1))
            continue;
        for (const struct sample *sample = known.buckets[hash % BUCKET_COUNT]; sample;
             sample = sample->next) {
            if (sample->offset > at ||
                !span_starts_with(span_skip(line, at - sample->offset), sample->phrase))
                continue;
            if (!holds_any)
                memset(holds, 0, MOST_MESSAGES);
            holds_any = holds[sample->message] = true;
        }
    }
    return holds_any;
}

const struct message *read_message(struct scan *scan, const struct source *source,
                                   const bool holds_phrase[])
{
    const struct message *last = NULL;

    for (size_t i = 0; i < source->count; i++) {
        const struct message *message = &source->messages[i];

        if (!holds_phrase[i] || (last && last->type == message->type))
            continue;
        /* An error's own words may stand inside a line that says more, such as a quote of NCCL's.
         */
        if (scan->claimed && IS_ONE_OF(message->type, EVENT_GPU_ERROR, EVENT_FAULT))
            continue;
        if (!pattern_finds(message->pattern, scan->entry.text, &scan->parts))
            continue;
        if (message->read)
            message->read(scan);
        else if (!add_message_events(scan, message))
            continue;
        last = message;
        if (!message->says_more)
            break;
    }
    return last;
}

static void ask_sources(struct scan *scan)
{
    bool holds[MOST_MESSAGES];
    bool holds_any = find_phrases(scan->entry.text, holds);
    size_t first = 0;

    if (!holds_any && scan->position > scan->watched_until)
        return;
    for (size_t i = 0; i < COUNT_OF(sources); first += sources[i++]->count) {
        if (holds_any)
            read_message(scan, sources[i], &holds[first]);
        if (sources[i]->read_any_line)
            sources[i]->read_any_line(scan);
    }
}

void read_other_line(struct scan *scan)
{
    struct span line = scan->entry.text;

    if (!known.message_count)
        build_index();
    scan->claimed = scan->is_quotable = false;
    /* With `set -x` the shell prints its commands, and a search for an error is none. */
    if (line.data[0] != '+' || !pattern_finds("^\\++ ", line, NULL))
        ask_sources(scan);
    if ((!scan->claimed || scan->is_quotable) && !scan->source->ours)
        keep_recent_line(scan);
    if (scan->claimed || line.data[0] == ' ' || span_starts_with(line, SPAN("frame #")))
        return;
    scan->plain_lines++;
    scan->last_plain_size = span_first(line, sizeof scan->last_plain_line).size;
    memcpy(scan->last_plain_line, line.data, scan->last_plain_size);
}

void watch_next_lines(struct scan *scan, uint64_t count)
{
    scan->watched_until = MAX(scan->watched_until, scan->position + count);
}
