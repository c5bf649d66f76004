/*
 * What runs on the node. It needs only sh, stat and dd, and no standard input, which
 * `kubectl exec` does not pass on.
 */
#include "gather.h"

#include "nccld/log_name.h"
#include "nccld/target.h"

#include <string.h>

/*
 * It holds no single quote, newline or `!`, so that every login shell passes it on unchanged.
 *
 * A folder that all nodes share would be sent by each of them, so a node that finds files of its
 * own sends only those. A file is cut at the size that it had, since it may be growing.
 *
 * Root may be running this while a user swaps names. So the folder is entered first, and only dd
 * opens the file: unlike the shell, it can refuse a link and need not wait for a FIFO. In what stat
 * prints, "1 8" means one link to a regular file.
 */
static const char sender[] =
    "copy() { "
    "dd if=\"./$1\" iflag=nofollow,nonblock,count_bytes bs=64K count=\"$2\" status=none; }; "
    "send() ( "
    "cd -- \"${1%/*}/\" && s=$(stat -c \"%h %f:%s %Y %a %i\" \"./$2\") || exit 1; "
    "case $s in \"1 8\"???:*) s=${s#*:};; *) exit 1;; esac; "
    "copy \"$2\" 0 || exit 1; "
    "printf \"" GATHER_FILE "%s %s\\n\" \"$s\" \"$2\"; "
    "copy \"$2\" \"${s%% *}\"; echo; echo " GATHER_SENT " ); "
    "send_job() { "
    "n=$1.$t*; set -- $d/\"${h%%.*}\".$n; [ -e \"$1\" ] || set -- $d/*.$n; "
    "for f; do "
    "case $f in *.out|*.out.gz|*.out.zst) ;; *) continue;; esac; "
    "[ -h \"$f\" ] && continue; [ -f \"$f\" ] || continue; "
    "send \"$f\" \"${f##*/}\" || printf \"" GATHER_DENIED "%s\\n\" \"${f##*/}\"; "
    "done; }; "
    "IFS=; h=$(uname -n); echo; echo " GATHER_BEGIN "; ";

/* As a format for printf(1), in which no byte means anything to a shell. */
static void append_encoded(struct span text, struct buffer *out)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];

        if (strchr(SMALL_LETTERS DIGITS "/_.*", byte))
            buffer_printf(out, "%c", byte);
        else
            buffer_printf(out, "\\%03o", byte);
    }
}

const char *gather_script(struct arena *arena, const char *dir, const struct list *jobs,
                          int64_t step)
{
    struct buffer script = {0};

    /*
     * srun and kubectl run `sh -c ARGUMENT`. ssh joins the words for the login shell, which then
     * sees `sh -c :` and, as a second command, the rest. Either way sh gets the script, once.
     */
    buffer_append(&script, SPAN(": ; exec sh -c 'd=$(printf \""));
    append_encoded(span_of(out_dir_pattern(arena, dir)), &script);
    buffer_append(&script, SPAN("/\"); t="));
    if (step >= 0)
        buffer_printf(&script, "%s.", LOG_STEP_TEXT(step));
    buffer_printf(&script, "; %sfor j in", sender);
    FOR_EACH (const char, job, *jobs)
        buffer_printf(&script, " %s", job);
    buffer_append(&script, SPAN("; do send_job $j; done; echo " GATHER_END "'"));
    return arena_take(arena, &script);
}
