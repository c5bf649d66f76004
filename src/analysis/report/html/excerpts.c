/*
 * Reads the lines around the cited ones. Root may be reading a user's files, so a file is read
 * again only if it is still the very file that was judged.
 */
#include "job_page.h"

#include "html.h"
#include "nccld/fd.h"
#include "nccld/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

struct excerpt_line {
    uint64_t number;
    char text[LINE_BYTES + 2]; /* A byte past the limit shows that there was more. */
    bool is_cited;
};

struct excerpt {
    const char *file;
    struct list lines;
    bool lacks_context; /* The file could not be read again, or has changed. */
};

/* The owner is compared too, because a file system may give a freed inode to another's file. */
static bool is_same_file(int fd, const struct stat *judged)
{
    struct stat status;

    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    return status.st_dev == judged->st_dev && status.st_ino == judged->st_ino &&
           status.st_uid == judged->st_uid;
}

/* NULL if the file is gone or was replaced. */
static struct reader *read_again(const struct job_file *file)
{
    /* O_PATH opens no device and waits for no FIFO. */
    int fd = file->path ? open(file->path, O_PATH | O_CLOEXEC) : dup(file->fd);
    struct reader *reader = NULL;

    if (fd < 0)
        return NULL;
    if (is_same_file(fd, &file->status))
        reader = reader_open(FD_LINK(fd), &(struct reader_options){.listed = &file->status});
    close(fd);
    return reader;
}

static struct excerpt_line make_line(uint64_t number, struct span text, bool is_cited)
{
    struct excerpt_line line = {number, .is_cited = is_cited};

    span_copy(span_first(text, LINE_BYTES + 1), line.text, sizeof line.text);
    return line;
}

static void add_line(struct arena *arena, struct list *lines, struct excerpt_line line)
{
    LIST_ADD_COPY(arena, lines, line);
}

/* A lone CR ends a line but keeps its number, so the text must match too. */
static bool is_cited_line(const struct reader_entry *entry, const struct evidence *cited)
{
    return entry->number == cited->line && span_find(entry->text, span_of(cited->text));
}

/* A `from` record stands before nearly every line of a log, and would crowd out the lines. */
static bool is_context(const struct reader_entry *entry)
{
    return !span_equals(entry->kind, SPAN("from"));
}

/* Empty if the cited line is not there. */
static struct list read_around(struct arena *arena, struct reader *reader,
                               const struct evidence *cited)
{
    struct excerpt_line recent[CONTEXT_LINES];
    struct reader_entry entry;
    struct list lines = {0};
    size_t count = 0;

    for (;;) {
        if (!reader_next(reader, &entry) || entry.number > cited->line)
            return lines;
        if (is_cited_line(&entry, cited))
            break;
        if (is_context(&entry))
            recent[count++ % CONTEXT_LINES] = make_line(entry.number, entry.text, false);
    }
    for (size_t i = count > CONTEXT_LINES ? count - CONTEXT_LINES : 0; i < count; i++)
        add_line(arena, &lines, recent[i % CONTEXT_LINES]);
    add_line(arena, &lines, make_line(cited->line, span_of(cited->text), true));

    size_t most = lines.count + CONTEXT_LINES;
    while (lines.count < most && reader_next(reader, &entry))
        if (is_context(&entry))
            add_line(arena, &lines, make_line(entry.number, entry.text, false));
    return lines;
}

static struct excerpt read_excerpt(struct arena *arena, const struct job *job,
                                   const struct evidence *cited)
{
    struct excerpt excerpt = {.file = cited->file};

    /* Files in two folders can have one label. */
    FOR_EACH (const struct job_file, file, job->files) {
        if (strcmp(file->label, cited->file) != 0)
            continue;

        struct reader *reader = read_again(file);
        if (reader)
            excerpt.lines = read_around(arena, reader, cited);
        reader_close(reader);
        if (excerpt.lines.count)
            return excerpt;
    }
    excerpt.lacks_context = true;
    add_line(arena, &excerpt.lines, make_line(cited->line, span_of(cited->text), true));
    return excerpt;
}

/* False if no excerpt shows that line yet. */
static bool mark_if_shown(const struct list *excerpts, const struct evidence *cited)
{
    FOR_EACH (const struct excerpt, excerpt, *excerpts) {
        if (strcmp(excerpt->file, cited->file) != 0)
            continue;
        FOR_EACH (struct excerpt_line, line, excerpt->lines)
            if (line->number == cited->line && strcmp(line->text, cited->text) == 0) {
                line->is_cited = true;
                return true;
            }
    }
    return false;
}

static void print_excerpt(const struct excerpt *excerpt)
{
    bool is_stdin = strcmp(excerpt->file, "-") == 0;

    printf("<figure><figcaption>%s</figcaption>",
           is_stdin ? "standard input" : html_escape(excerpt->file, LINE_BYTES));
    FOR_EACH (const struct excerpt_line, line, excerpt->lines)
        printf("<code class=\"%s\"><span>%s%" PRIu64 "</span><span>%s</span></code>\n",
               line->is_cited ? "line cited" : "line", line->is_cited ? "► " : "", line->number,
               html_escape(line->text, LINE_BYTES));
    if (excerpt->lacks_context)
        printf("<div class=\"line note\">The lines around it could not be read.</div>");
    puts("</figure>");
}

void print_excerpts(const struct job *job, const struct step *step, const struct report *report)
{
    struct list excerpts = {0};
    size_t omitted = 0;

    FOR_EACH (const struct finding, finding, report->findings)
        FOR_EACH (const struct evidence, cited, finding->evidence) {
            if (mark_if_shown(&excerpts, cited))
                continue;
            if (excerpts.count == EXCERPT_LIMIT) {
                omitted++;
                continue;
            }

            struct excerpt excerpt = read_excerpt(step->arena, job, cited);
            LIST_ADD_COPY(step->arena, &excerpts, excerpt);
        }
    if (excerpts.count)
        puts("<h2>Cited lines</h2>");
    FOR_EACH (const struct excerpt, excerpt, excerpts)
        print_excerpt(excerpt);
    print_omitted(omitted, "cited line", "diagnose");
}
