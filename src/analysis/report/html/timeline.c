/*
 * Prints the lanes, each as a strip of SVG and then in words. Places are in percent, so the strip
 * fits any width while its shapes and text keep their size.
 */
#include "job_page.h"

#include "analysis/model/thresholds.h"
#include "analysis/rules/phrases.h"
#include "html.h"
#include "nccld/clock.h"

#include <inttypes.h>
#include <stdio.h>

#define STRIP_HEIGHT 50
#define BAR_Y 25
/* The least room, in percent of the width, for the two times at the ends of a stretch. */
#define ROOM_FOR_TWO_TIMES 45

const char timeline_style[] =
    ".lane,.axis{display:grid;grid-template-columns:11rem minmax(0,1fr);gap:0 1rem;padding:0 .7rem;"
    "border-left:4px solid transparent}"
    ".lane{border-top:1px solid var(--line);padding-bottom:.5rem}"
    ".lane.suspect{background:var(--panel);border-left-color:var(--bad)}"
    ".hosts{padding-top:.7rem}.hosts b{display:block}"
    "svg{overflow:visible}.strip{display:block;width:100%}"
    ".strip text{fill:var(--faint);font-size:12px}"
    ".bar{stroke:var(--line);stroke-width:4}.tick{stroke:var(--faint)}"
    ".cut{stroke:var(--page);stroke-width:6;stroke-dasharray:4}.suspect .cut{stroke:var(--panel)}"
    ".range{stroke:currentColor;stroke-width:3;opacity:.55}"
    "path{fill:currentColor;stroke:currentColor;stroke-width:2}"
    ".open path{fill:var(--page)}.info{color:var(--info)}"
    ".marks,.legend{list-style:none;margin:0;padding:0;font-size:13px}"
    ".marks{margin-top:.3rem}.marks li{display:flex;gap:.5rem}"
    ".marks code{flex:none;color:var(--faint)}"
    ".legend{display:flex;flex-wrap:wrap;gap:.2rem 1.2rem;margin-bottom:.7rem}"
    ".icon{flex:none;width:14px;height:14px;margin-top:3px;vertical-align:-2px}"
    "@media(max-width:40rem){.lane,.axis{display:block}}";

/* Each type has a shape of its own, so none is told by its colour alone. */
static const struct look {
    const char *name;
    const char *class;
    const char *path;
    int y; /* Things that happen together are kept apart. */
} looks[MARK_TYPE_COUNT] = {
    [MARK_DEATH] = {"death", "bad", "M-6-5l1-1 11 11-1 1zM6-5l-1-1-11 11 1 1z", BAR_Y},
    [MARK_KERNEL] = {"kernel or port event", "bad", "M0-6l6 6-6 6-6-6z", BAR_Y + 16},
    [MARK_FREEZE] = {"freeze", "info", "M-4-5h2v10h-2zM2-5h2v10h-2z", BAR_Y + 16},
    [MARK_WARNING] = {"warning or error", "doubt", "M0-5l6 10h-12z", BAR_Y - 16},
    [MARK_IDLE] = {"idle", "doubt open", "M2-6a6 6 0 104 9 6 6 0 01-4-9z", BAR_Y - 16},
    [MARK_SILENCE] = {"no more lines", "doubt open", "M-5-5h10v10h-10z", BAR_Y},
    [MARK_TERMINATED] = {"cancelled", "faint", "M-4-4h8v8h-8z", BAR_Y},
    [MARK_FINISHED] = {"finished", "good", "M-6 0l4 5 8-10-8 9z", BAR_Y},
    [MARK_LAST_CALL] = {"last call", "info open", "M-4-5l9 5-9 5z", BAR_Y + 16},
    [MARK_READY] = {"ready", "info", "M-4 0a4 4 0 108 0 4 4 0 10-8 0z", BAR_Y},
    [MARK_START] = {"start", "faint open", "M-5 0a5 5 0 1010 0 5 5 0 10-10 0z", BAR_Y},
};

static void begin_item(enum mark_type type)
{
    printf("<li><svg class=\"icon %s\" viewBox=\"-8 -8 16 16\" aria-hidden=\"true\">"
           "<path d=\"%s\"/></svg>",
           looks[type].class, looks[type].path);
}

static void print_legend(const struct list *lanes)
{
    bool is_used[MARK_TYPE_COUNT] = {0};

    FOR_EACH (const struct lane, lane, *lanes)
        FOR_EACH (const struct mark, mark, lane->marks)
            is_used[mark->type] = true;
    printf("<ul class=\"legend\">");
    for (enum mark_type type = 0; type < MARK_TYPE_COUNT; type++)
        if (is_used[type]) {
            begin_item(type);
            printf(" %s</li>", looks[type].name);
        }
    puts("</ul>");
}

/* "03:00:10.620", after its date if that is not the one on which the axis begins. */
static const char *say_time(const struct step *step, const struct time_axis *axis, int64_t ms)
{
    if (ms / DAY_MS == axis->stretches->interval.first_ms / DAY_MS)
        return SAY(step, "%.12s", CLOCK_TIME_OF_DAY(ms));
    return SAY(step, "%.5s %.12s", CLOCK_TEXT(ms) + strlen("2026-"), CLOCK_TIME_OF_DAY(ms));
}

static void print_line(const char *class, double left, double right, int y)
{
    printf("<line class=\"%s\" x1=\"%.1f%%\" x2=\"%.1f%%\" y1=\"%d\" y2=\"%d\"/>", class, left,
           right, y, y);
}

/* Times stand above the ticks. A label near an edge of the strip runs away from that edge. */
static void print_tick(const struct step *step, const struct time_axis *axis, int64_t ms, int y)
{
    double place = time_axis_place(axis, ms);

    printf("<line class=\"tick\" x1=\"%.1f%%\" x2=\"%.1f%%\" y1=\"%d\" y2=\"46\"/>", place, place,
           y + 3);
    printf("<text x=\"%.1f%%\" y=\"%d\" text-anchor=\"%s\">%s</text>", place, y,
           place < 70 ? "start" : "end", say_time(step, axis, ms));
}

static void print_axis(const struct step *step, const struct time_axis *axis)
{
    const struct stretch *end = axis->stretches + axis->count;

    printf("<div class=\"axis\"><div class=\"faint\">%.10s, UTC</div>",
           CLOCK_TEXT(axis->stretches->interval.first_ms));
    printf("<svg class=\"strip\" height=\"46\" aria-hidden=\"true\">");
    for (const struct stretch *at = axis->stretches; at < end; at++) {
        /* Neighbours' times are on different rows, since a stretch may be too narrow for them. */
        int y = 12 + (int)((at - axis->stretches) % 2) * 14;

        print_tick(step, axis, at->interval.first_ms, y);
        if (at->right - at->left >= ROOM_FOR_TWO_TIMES &&
            at->interval.last_ms > at->interval.first_ms)
            print_tick(step, axis, at->interval.last_ms, y);
        if (at + 1 == end)
            break;
        printf("<text class=\"gap\" x=\"%.1f%%\" y=\"42\" text-anchor=\"middle\">%s</text>",
               (at->right + at[1].left) / 2,
               say_duration(step, at[1].interval.first_ms - at->interval.last_ms));
    }
    puts("</svg></div>");
}

static void draw_mark(const struct time_axis *axis, const struct mark *mark)
{
    const struct look *look = &looks[mark->type];
    double left = time_axis_place(axis, mark->interval.first_ms);

    printf("<g class=\"%s\"><title>%s</title>", look->class, html_escape(mark->text, NAME_BYTES));
    if (mark->interval.last_ms > mark->interval.first_ms)
        print_line("range", left, time_axis_place(axis, mark->interval.last_ms), look->y);
    printf("<svg x=\"%.1f%%\" y=\"%d\"><path d=\"%s\"/></svg></g>", left, look->y, look->path);
}

static void draw_strip(const struct time_axis *axis, const struct lane *lane)
{
    printf("<svg class=\"strip\" height=\"%d\" aria-hidden=\"true\">", STRIP_HEIGHT);
    if (lane->logged.first_ms != NO_TIME)
        print_line("bar", time_axis_place(axis, lane->logged.first_ms),
                   time_axis_place(axis, lane->logged.last_ms), BAR_Y);
    for (size_t i = 1; i < axis->count; i++)
        print_line("cut", axis->stretches[i - 1].right + 1, axis->stretches[i].left - 1, BAR_Y);
    for (int type = MARK_TYPE_COUNT - 1; type >= 0; type--)
        FOR_EACH (const struct mark, mark, lane->marks)
            if ((int)mark->type == type && mark->interval.first_ms != NO_TIME)
                draw_mark(axis, mark);
    puts("</svg>");
}

static void list_mark(const struct step *step, const struct time_axis *axis,
                      const struct mark *mark)
{
    begin_item(mark->type);
    if (mark->interval.first_ms != NO_TIME)
        printf("<code>%s</code> ", say_time(step, axis, mark->interval.first_ms));
    else if (axis->count)
        printf("<code>time unknown</code> ");
    printf("<span>");
    if (mark->rank >= 0)
        printf("<b>rank %" PRId64 "</b>: ", mark->rank);
    printf("%s<span class=\"faint\">", html_escape(mark->text, NAME_BYTES));
    /* A launcher reports one rank's end twice, so a count is shown only with times or ranks. */
    if (mark->count > 1 && (mark->rank < 0 || mark->interval.first_ms != NO_TIME))
        printf(" ×%zu", mark->count);
    if (mark->interval.last_ms > mark->interval.first_ms)
        printf(" %s %s", mark->count > 1 ? "in" : "for",
               say_duration(step, mark->interval.last_ms - mark->interval.first_ms));
    puts("</span></span></li>");
}

static void print_hosts(const struct step *step, const struct lane *lane, const char *suspect_label)
{
    const char *hosts = fold_host_names(step->arena, &lane->names);

    printf("<div class=\"hosts\"><b>%s</b>",
           hosts[0] ? html_escape(hosts, NAME_BYTES) : "host unknown");
    if (lane->is_suspect)
        printf("<div class=\"bad\">%s</div>", suspect_label);
    if (lane->is_mixed)
        printf("<div class=\"faint\">%zu more, not alike</div>", lane->names.count);
    else if (lane->names.count > 1)
        printf("<div class=\"faint\">%zu hosts alike</div>", lane->names.count);
    printf("</div>");
}

static void print_lane(const struct step *step, const struct time_axis *axis,
                       const struct lane *lane, const char *suspect_label)
{
    printf("<div class=\"lane%s\">", lane->is_suspect ? " suspect" : "");
    print_hosts(step, lane, suspect_label);
    printf("<div>");
    if (axis->count)
        draw_strip(axis, lane);
    printf("<ul class=\"marks\">");
    FOR_EACH (const struct mark, mark, lane->marks)
        list_mark(step, axis, mark);
    if (!lane->marks.count)
        printf("<li class=\"faint\">no warning, and no word of how it ended</li>");
    if (lane->omitted_marks)
        printf("<li class=\"faint\">%zu more left out</li>", lane->omitted_marks);
    puts("</ul></div></div>");
}

void print_timeline(const struct step *step, const struct list *suspects, const char *suspect_label)
{
    struct list lanes = find_lanes(step, suspects);
    struct time_axis axis = time_axis_of(&lanes);

    if (!lanes.count)
        return;
    puts("<h2>Timeline</h2>");
    print_legend(&lanes);
    if (axis.count)
        print_axis(step, &axis);
    else
        puts("<p class=\"faint\">The input has no times, so the order of these is unknown.</p>");
    FOR_EACH (const struct lane, lane, lanes)
        print_lane(step, &axis, lane, suspect_label);
    if (axis.count)
        puts("<p class=\"faint note\">A shape stands where a thing first happened, and its line "
             "runs to the last time. Dashes stand for a quiet gap, whose length is on the "
             "axis.</p>");
}
