/* Keeps the logs in a heap, by the time of each one's next item. */
#include "lines.h"

#include "analysis/report/json.h"
#include "nccld/array.h"
#include "nccld/clock.h"
#include "nccld/output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* All logs share this much buffer, each within the two bounds. */
#define BUFFER_BUDGET (16 * 1024 * 1024)
#define SMALLEST_BUFFER 4096
#define LARGEST_BUFFER (128 * 1024)

static void print_item(const struct show *show, const struct show_item *item)
{
    const char *tint = "";

    if (item->is_note)
        tint = colour(COLOUR_YELLOW);
    else if (item->level == LEVEL_WARN)
        tint = colour(COLOUR_RED);
    if (item->dated && !show->raw) {
        const char *time = CLOCK_TEXT(item->time_ms);

        if (item->task >= 0)
            printf("%s%s %4" PRId64 ":%s ", colour(COLOUR_DIM), time, item->task,
                   colour(COLOUR_RESET));
        else
            printf("%s%s%s       ", colour(COLOUR_DIM), time, colour(COLOUR_RESET));
    }
    fputs(tint, stdout);
    print_text(item->text);
    puts(tint[0] ? colour(COLOUR_RESET) : "");
}

static void print_item_as_json(const struct show_item *item)
{
    json_t *object = must(json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:s, s:o}", "time",
        item->time_ms > 0 ? json_time(item->time_ms) : json_null(), "job", json_known(item->job),
        "step", json_step(item->step), "host",
        item->host.size ? json_span(item->host) : json_null(), "task", json_known(item->task),
        "level", item->is_note ? "NOTE" : level_name(item->level), "text", json_span(item->text)));

    json_dumpf(object, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(object);
}

static bool comes_before(const struct show *show, size_t left, size_t right)
{
    int64_t left_ms = show->logs[left].item.time_ms;
    int64_t right_ms = show->logs[right].item.time_ms;

    return left_ms != right_ms ? left_ms < right_ms : left < right;
}

/* `heap` holds indexes of logs, the one with the earliest item on top. */
static void sift_down(const struct show *show, size_t *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        size_t moved = heap[at];

        child += child + 1 < count && comes_before(show, heap[child + 1], heap[child]);
        if (!comes_before(show, heap[child], moved))
            return;
        heap[at] = heap[child];
        heap[child] = moved;
    }
}

bool show_merge(struct show *show, uint64_t most)
{
    size_t *heap = must(calloc(show->count + 1, sizeof *heap));
    size_t count = 0;

    for (size_t i = 0; i < show->count; i++)
        if (show->logs[i].has_item || show_log_next(&show->logs[i], &show->filter))
            heap[count++] = i;
    for (size_t i = count / 2; i-- > 0;)
        sift_down(show, heap, count, i);
    for (; count && most && !ferror(stdout); most--) {
        struct show_log *log = &show->logs[heap[0]];

        if (show->json)
            print_item_as_json(&log->item);
        else
            print_item(show, &log->item);
        show->shown++;
        if (!show_log_next(log, &show->filter))
            heap[0] = heap[--count];
        sift_down(show, heap, count, 0);
    }
    free(heap);
    return count > 0;
}

/* Looks from `start` on, and round: listings come in the same order each time. */
static size_t find_log(const struct show *show, const struct target_file *file, size_t start)
{
    for (size_t step = 0; step < show->count; step++) {
        size_t index = (start + step) % show->count;
        const struct target_file *known = &show->logs[index].chain.parts.files[0];

        if (target_same_log(known, file) || strcmp(known->path, file->path) == 0)
            return index;
    }
    return show->count;
}

void show_add_logs(struct show *show, const struct target *target)
{
    const bool all_new = !show->count;
    size_t share = BUFFER_BUDGET / (target->count + 1);
    size_t buffer_size = MIN(MAX(share, SMALLEST_BUFFER), LARGEST_BUFFER);
    size_t index = 0;

    for (size_t first = 0, parts; first < target->count; first += parts) {
        const struct target_file *files = &target->files[first];

        parts = target_count_alike(target, first, target_same_log);
        index = all_new ? show->count : find_log(show, files, index);
        if (index < show->count) {
            chain_offer(&show->logs[index].chain, files, parts);
            continue;
        }
        show->logs = must(array_grow(show->logs, show->count, sizeof *show->logs));
        show_log_begin(&show->logs[show->count], files);
        chain_begin(&show->logs[show->count++].chain, files, parts, show->follow, buffer_size);
    }
}
