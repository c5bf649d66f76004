/* Prefixes stack in any order, so they are taken off one by one until none is left. */
#include "prefix.h"

#include "nccld/line.h"
#include "pattern.h"

/* The rest of a label whose task line_task_label has read. */
#define LABEL "[^]:]*(?:\\]<std.{0,100}?>:|\\]|:) ?"
#define RANK "\\[rank" NUMBER("rank") "\\]: ?"
/* torchrun's, whose number is only a local one. */
#define LOCAL_RANK "\\[default\\d+\\]: ?"
/* `(Worker pid=812, ip=10.0.0.1)` */
#define ACTOR "\\([^)]{0,180}?pid= ?" NUMBER("pid") "[^)]{0,180}\\) ?"
/* As kubectl and other collectors of logs add. */
#define TIME "\\d{4}-\\d\\d-\\d\\d[T ]\\d\\d:\\d\\d:\\d\\d[^ ]* ?"
/* An exception's name is not taken for a host's: it holds a capital letter, as few hosts' do. */
#define NAME "(?<name>[a-z\\d_.-]+): "

static bool take_prefix(struct prefix *prefix)
{
    struct span *rest = &prefix->body;
    struct parts parts;

    if (prefix->task < 0 && line_task_label(*rest, &prefix->task))
        return pattern_takes("^" LABEL, rest, NULL);
    if (pattern_takes("^(?:" RANK "|" LOCAL_RANK "|" ACTOR "|" TIME ")", rest, &parts)) {
        prefix->rank = part_number(&parts, "rank", prefix->rank);
        prefix->pid = part_number(&parts, "pid", prefix->pid);
        return true;
    }
    if (prefix->name.size || !pattern_takes("^" NAME, rest, &parts))
        return false;
    prefix->name = part_text(&parts, "name");
    return true;
}

struct prefix prefix_parse(struct span line)
{
    struct prefix prefix = {-1, -1, -1, span_first(line, 0), line};
    struct parts parts;

    while (take_prefix(&prefix))
        ;
    /* A line can follow a progress bar's text, or another's, with no newline. */
    if (prefix.rank < 0 && pattern_takes(RANK, &prefix.body, &parts))
        prefix.rank = part_number(&parts, "rank", -1);
    return prefix;
}
