/*
 * The last words of a program whose wording we do not know. Each line that no source claims is
 * copied into a ring, and nothing more, which keeps a gigabyte of output quick. The ring is read
 * only when a line tells of a failure, and at the file's end. Its lines are then folded, by speaker
 * and shape, and those that sound bad become remarks, as does each speaker's last line.
 */
#include "source.h"

#include "analysis/input/prefix.h"
#include "nccld/output.h"

#include <stdlib.h>
#include <sys/param.h>

/* Enough to reach back over the stacks of a few dozen ranks. More ranks repeat what those said. */
#define RING_LINES 1024
#define LONGEST_LINE 400
/* A line that came this often, with work between, is part of the job's routine. */
#define ROUTINE_COUNT 3
/* A line with fewer letters, such as "Fatal error:", leaves the news to the next. */
#define HEADING_SIZE 24

struct recent_line {
    uint64_t number;
    size_t size;
    bool is_known;
    char text[LONGEST_LINE];
};

struct speaker {
    struct list plain_lines; /* The fold of each. */
    struct fold *last;
};

/* A remark in the making. Its texts are still the ring's. */
struct fold {
    struct remark remark;
    struct speaker *speaker;
    const struct recent_line *line, *sequel;
    struct span text;
    size_t age;          /* The folds that began before it. */
    size_t plain_before; /* The speaker's plain lines, up to its last repeat. */
    size_t most_plain_before;
    uint64_t returns; /* How often it came again after the speaker had gone back to work. */
};

struct folding {
    struct arena arena;
    struct table speakers, folds_by_shape;
    struct list folds;
    size_t most_plain; /* The plain lines of the speaker that has most. */
};

void keep_recent_line(struct scan *scan)
{
    struct source_states *states = &scan->states;
    struct span text = span_first(scan->entry.text, LONGEST_LINE);

    if (!states->recent_lines)
        states->recent_lines = must(malloc(RING_LINES * sizeof *states->recent_lines));

    struct recent_line *line = &states->recent_lines[states->recent_count++ % RING_LINES];
    line->number = scan->entry.number;
    line->size = text.size;
    line->is_known = scan->claimed;
    memmove(line->text, text.data, text.size);
}

static bool is_heading(const struct fold *fold)
{
    if (fold->remark.tone <= TONE_WARNING || fold->remark.count > 1)
        return false;
    return span_ends_with(fold->text, SPAN(":")) || strlen(fold->remark.shape) < HEADING_SIZE;
}

static struct fold *find_fold(struct folding *folding, struct speaker *speaker, struct span text)
{
    struct arena *arena = &folding->arena;
    struct span shape = find_shape(text);
    struct fold *fold =
        table_item(arena, &folding->folds_by_shape, (struct key){speaker, 0, shape}, sizeof *fold);
    if (!fold->speaker) {
        fold->speaker = speaker;
        fold->age = folding->folds.count;
        fold->remark.shape = arena_text(arena, shape);
        list_add(arena, &folding->folds, fold);
    }
    return fold;
}

/* Work is what was printed before, too. A newer line may be the rest of the same message. */
static bool has_worked_since(const struct fold *fold)
{
    const struct list *lines = &fold->speaker->plain_lines;

    for (size_t i = fold->plain_before; fold->line && i < lines->count; i++)
        if (((const struct fold *)lines->items[i])->age < fold->age)
            return true;
    return false;
}

static void fold_line(struct folding *folding, const struct recent_line *line)
{
    struct span whole = {line->text, line->size};
    struct prefix prefix = prefix_parse(whole);
    /* What looks like a host's name is more often the program's, or the word "error". */
    struct span text =
        span_trim(prefix.name.size ? span_from(whole, prefix.name.data) : prefix.body);

    if (is_noise(text))
        return;

    const int64_t identity[] = {prefix.rank, prefix.task, prefix.pid};
    struct speaker *speaker =
        table_item(&folding->arena, &folding->speakers, ARRAY_KEY(identity), sizeof *speaker);
    struct fold *fold = find_fold(folding, speaker, text);
    enum tone tone = find_tone(text);
    bool has_worked = has_worked_since(fold);

    if (speaker->last && speaker->last != fold && !speaker->last->sequel &&
        is_heading(speaker->last))
        speaker->last->sequel = line;
    fold->returns += has_worked;
    /* Of errors alike the first is cited, unless the program went on after it. */
    if (!fold->line || tone == TONE_PLAIN || has_worked) {
        fold->line = line;
        fold->text = text;
        fold->remark.tone = tone;
    }
    fold->remark.speaker = (struct subject){SPAN(""), prefix.rank, -1, prefix.task, prefix.pid};
    fold->remark.count++;
    if (tone == TONE_PLAIN)
        list_add(&folding->arena, &speaker->plain_lines, fold);
    fold->plain_before = speaker->plain_lines.count;
    folding->most_plain = MAX(folding->most_plain, fold->plain_before);
    fold->most_plain_before = folding->most_plain;
    if (tone != TONE_WARNING)
        speaker->last = fold;
}

static struct evidence keep_evidence(struct scan *scan, const struct recent_line *line)
{
    return (struct evidence){scan->file, line->number,
                             arena_text(&scan->job->arena, (struct span){line->text, line->size})};
}

static struct remark *keep_remark(struct scan *scan, const struct folding *folding,
                                  const struct fold *fold)
{
    struct arena *arena = &scan->job->arena;
    struct remark *remark = ARENA_COPY(arena, fold->remark);

    remark->text = arena_text(arena, fold->text);
    remark->shape = arena_string(arena, remark->shape);
    remark->evidence = keep_evidence(scan, fold->line);
    if (fold->sequel)
        remark->sequel = keep_evidence(scan, fold->sequel);
    /* Most ranks print little, so the job's work shows in another's lines. */
    remark->lines_after = MAX(fold->speaker->plain_lines.count - fold->plain_before,
                              folding->most_plain - fold->most_plain_before);
    remark->is_known = fold->line->is_known;
    remark->is_routine = fold->returns + 1 >= ROUTINE_COUNT;
    remark->topic = remark->tone == TONE_PLAIN ? KIND_UNRECOGNIZED : find_topic(fold->text);
    remark->may_be_echo = sounds_like_echo(fold->text);
    return remark;
}

void add_remarks(struct scan *scan)
{
    struct source_states *states = &scan->states;
    uint64_t count = states->recent_count;
    struct folding folding = {0};

    if (!count)
        return;
    states->recent_count = 0;

    struct event *event = scan_add_event(scan, (struct event){EVENT_REMARKS, .subject = nobody});
    if (!event)
        return;
    for (uint64_t i = count > RING_LINES ? count - RING_LINES : 0; i < count; i++)
        fold_line(&folding, &states->recent_lines[i % RING_LINES]);
    FOR_EACH (const struct fold, fold, folding.folds)
        if (fold->remark.tone != TONE_PLAIN || fold == fold->speaker->last)
            list_add(&scan->job->arena, &event->remarks, keep_remark(scan, &folding, fold));
    arena_free(&folding.arena);
}
