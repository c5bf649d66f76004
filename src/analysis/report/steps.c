/* Prints the list of `nccld ls`, for a person or as JSON. */
#include "print.h"

#include "json.h"
#include "nccld/clock.h"
#include "nccld/utf8.h"

#include <inttypes.h>
#include <stdio.h>

#define LONGEST_NAME 24

enum column {
    STEP,
    USER,
    NAME,
    START,
    NODES,
    SIZE,
    END,
    COLUMN_COUNT
};

static const char *const headings[COLUMN_COUNT] = {"JOB.STEP", "USER", "NAME", "START (UTC)",
                                                   "NODES",    "SIZE", "END"};
static const char *const state_names[] = {
    [OUTCOME_UNRECORDED] = "unknown",
    [OUTCOME_RUNNING] = "unfinished",
    [OUTCOME_FAILED] = "failed",
    [OUTCOME_SUCCEEDED] = "completed",
};

static const struct {
    const char *id, *words;
} reasons[] = {
    [REASON_CANCELLED] = {"cancelled", "cancelled"},
    [REASON_TIME_LIMIT] = {"time-limit", "time limit"},
    [REASON_PREEMPTED] = {"preempted", "preempted"},
    [REASON_REQUEUED] = {"requeued", "requeued"},
    [REASON_NODE_FAILURE] = {"node-failure", "node failure"},
};

/* Slurm's reason says all that such a finding would. */
static const char *say_cause(const struct step_row *row)
{
    if (!row->finding)
        return NULL;
    if (row->finding->kind == KIND_ENDED_BY_SLURM && row->reason != REASON_NONE)
        return NULL;
    return row->finding->summary;
}

static const char *say_end(struct arena *arena, const struct step_row *row)
{
    const char *end = state_names[row->outcome];

    if (row->reason != REASON_NONE)
        end = reasons[row->reason].words;
    if (say_cause(row))
        end = arena_printf(arena, "%s: %s", end, arena_printable(arena, span_of(say_cause(row))));
    if (row->restart > 0)
        end = arena_printf(arena, "%s (restart %" PRId64 ")", end, row->restart);
    return end;
}

static void fill_cells(struct arena *arena, const struct step_row *row,
                       const char *cells[COLUMN_COUNT])
{
    struct span name = utf8_first(span_of(row->name), LONGEST_NAME);

    cells[STEP] = row->id;
    cells[USER] = arena_printable(arena, span_of(row->user));
    cells[NAME] = name.size ? arena_printable(arena, name) : "-";
    cells[START] =
        row->start_ms < 0 ? "-" : arena_printf(arena, "%.19s", CLOCK_TEXT(row->start_ms));
    cells[NODES] = arena_printf(arena, "%" PRId64, row->nodes);
    if (row->nodes_expected > row->nodes)
        cells[NODES] = arena_printf(arena, "%s/%" PRId64, cells[NODES], row->nodes_expected);
    cells[SIZE] = arena_string(arena, SIZE_TEXT((uint64_t)row->bytes));
    cells[END] = say_end(arena, row);
}

static int width_of(const char *cell)
{
    int characters = 0;

    for (; *cell; cell++)
        characters += (*cell & 0xc0) != 0x80;
    return characters;
}

static void print_cells(const char *const cells[COLUMN_COUNT], const int widths[END], bool is_red)
{
    for (enum column column = 0; column < END; column++) {
        int padding = widths[column] - width_of(cells[column]);

        if (column == NODES || column == SIZE)
            printf("%*s%s  ", padding, "", cells[column]);
        else
            printf("%s%*s  ", cells[column], padding, "");
    }
    if (is_red)
        printf("%s%s%s\n", colour(COLOUR_RED), cells[END], colour(COLOUR_RESET));
    else
        puts(cells[END]);
}

void print_steps(struct arena *arena, const struct list *rows)
{
    const char *(*cells)[COLUMN_COUNT] = arena_alloc(arena, rows->count * sizeof *cells);
    int widths[END];

    for (size_t i = 0; i < rows->count; i++)
        fill_cells(arena, rows->items[i], cells[i]);
    for (enum column column = 0; column < END; column++) {
        widths[column] = width_of(headings[column]);
        for (size_t i = 0; i < rows->count; i++)
            widths[column] = MAX(widths[column], width_of(cells[i][column]));
    }

    print_cells(headings, widths, false);
    for (size_t i = 0; i < rows->count; i++)
        print_cells(cells[i], widths,
                    ((const struct step_row *)rows->items[i])->outcome == OUTCOME_FAILED);
}

static json_t *failure_json(const struct task_failure *failure)
{
    if (failure->code <= 0 && failure->signal <= 0)
        return json_null();
    return json_pack("{s:o, s:o, s:o, s:o}", "task", json_known(failure->number), "time",
                     json_time(failure->time_ms), "code", json_known(failure->code), "signal",
                     json_known(failure->signal));
}

static json_t *row_json(const void *item)
{
    const struct step_row *row = item;
    json_t *object = must(json_object());

    json_object_set_new(object, "id", json_string(row->id));
    json_object_set_new(object, "job", json_integer(row->job));
    json_object_set_new(object, "step", json_step(row->step));
    json_object_set_new(object, "user", json_text(row->user));
    json_object_set_new(object, "name", json_text_or_null(row->name));
    json_object_set_new(object, "start", json_time(row->start_ms));
    json_object_set_new(object, "modified", json_time(row->modified_ms));
    json_object_set_new(object, "restart", json_known(row->restart));
    json_object_set_new(object, "hosts", json_text(row->hosts));
    json_object_set_new(object, "nodes", json_integer(row->nodes));
    json_object_set_new(object, "nodes_expected", json_known(row->nodes_expected));
    json_object_set_new(object, "files", json_integer(row->files));
    json_object_set_new(object, "bytes", json_integer(row->bytes));
    json_object_set_new(object, "state", json_string(state_names[row->outcome]));
    json_object_set_new(object, "first_failure", failure_json(&row->failure));
    json_object_set_new(object, "ended_by", json_text_or_null(reasons[row->reason].id));
    json_object_set_new(object, "cause",
                        row->finding ? finding_json(row->finding, row->job, row->step, NULL)
                                     : json_null());
    return object;
}

void print_steps_as_json(const struct list *rows)
{
    print_json(json_pack("{s:i, s:o}", "format", JSON_FORMAT, "steps", json_list(rows, row_json)));
}
