/* The frame, the common style and the escaping of all pages. */
#include "html.h"

#include "nccld/arena.h"
#include "nccld/buffer.h"
#include "nccld/output.h"
#include "nccld/utf8.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

static const char common_style[] =
    ":root{color-scheme:light dark;--page:#fff;--panel:#f4f5f7;--line:#c9cdd4;--text:#1b1f24;"
    "--faint:#555d68;--bad:#b3261e;--doubt:#8a5a00;--good:#1a6b37;--info:#1f5fae}"
    "@media(prefers-color-scheme:dark){:root{--page:#14171b;--panel:#1f242a;--line:#454c56;"
    "--text:#e6e9ed;--faint:#a3acb8;--bad:#ff8a80;--doubt:#f0bf5c;--good:#78d296;--info:#8ab8f5}}"
    "body{background:var(--page);color:var(--text);font:15px/1.5 system-ui,sans-serif;"
    "max-width:72rem;margin:0 auto;padding:1.5rem;overflow-wrap:anywhere}"
    "h1{font-size:1.6rem;margin:0 0 .3rem}h2{font-size:1.15rem;margin:2rem 0 .5rem}"
    "code,pre{font:13px/1.45 ui-monospace,monospace}"
    "table{border-collapse:collapse}"
    "th,td{border-bottom:1px solid var(--line);padding:.3rem .7rem;text-align:left;"
    "vertical-align:top}"
    "th{overflow-wrap:normal}.scroll{overflow-x:auto}.faint{color:var(--faint)}"
    ".bad{color:var(--bad)}.doubt{color:var(--doubt)}.good{color:var(--good)}";

static struct arena escaped_texts;

const char *html_escape(const char *text, size_t limit)
{
    const char *at = arena_printable(&escaped_texts, utf8_first(span_of(text), limit));
    struct buffer markup = {0};

    for (; *at; at++)
        buffer_printf(&markup, strchr("<>&\"'", *at) ? "&#%d;" : "%c", *at);
    if (span_of(text).size > limit)
        buffer_append(&markup, SPAN("…"));
    return arena_take(&escaped_texts, &markup);
}

void html_begin(const char *title, const char *style)
{
    puts("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
         "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
         "<meta http-equiv=\"Content-Security-Policy\" "
         "content=\"default-src 'none'; style-src 'unsafe-inline'\">");
    printf("<title>%s</title>\n<style>%s%s</style>\n<body>\n", title, common_style, style);
}

static FILE *real_stdout;

/* In glibc, stdout is a variable that a program may set. */
void html_begin_draft(char **markup)
{
    static size_t size;

    real_stdout = stdout;
    stdout = must(open_memstream(markup, &size));
}

void html_end_draft(void)
{
    if (fclose(stdout) != 0)
        must(NULL);
    stdout = real_stdout;
    arena_free(&escaped_texts);
}

void html_end(void)
{
    puts("<p class=\"faint\">Written by nccld " NCCLD_VERSION
         ". Times are UTC.</p>\n</body>\n</html>");
    arena_free(&escaped_texts);
}
