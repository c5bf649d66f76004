/* The reader: the same entries from any encoding and any size of buffer. */
#include "unit.h"

#include "nccld/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

static int file = -1;

static struct reader *open_on(struct span content, struct reader_options options)
{
    char path[32];

    if (file < 0)
        file = memfd_create("log", 0);
    ck_assert(ftruncate(file, 0) == 0 &&
              pwrite(file, content.data, content.size, 0) == (ssize_t)content.size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);

    struct reader *reader = reader_open(path, &options);
    ck_assert_ptr_nonnull(reader);
    return reader;
}

/* NUMBER:TEXT for a line, NUMBER=KIND for a record, with ~ after one that is cut. */
static void transcribe(struct reader *reader, struct buffer *out)
{
    struct reader_entry entry;

    buffer_clear(out);
    while (reader_next(reader, &entry))
        buffer_printf(out, "%" PRIu64 "%c%.*s%s|", entry.number, entry.kind.size ? '=' : ':',
                      SPAN_ARGS(entry.kind.size ? entry.kind : entry.text), entry.cut ? "~" : "");
    if (reader_error(reader))
        buffer_append(out, SPAN("error"));
}

static void assert_reads(struct span content, size_t buffer_size, const char *expected)
{

    struct reader *reader =
        open_on(content, (struct reader_options){buffer_size, .reopen = random_below(2)});
    struct buffer entries = {0};

    transcribe(reader, &entries);
    assert_span(buffer_span(&entries), expected);
    buffer_free(&entries);
    reader_close(reader);
}

START_TEST(reads_damaged_and_foreign_text)
{
    assert_reads(SPAN(""), 0, "");
    assert_reads(SPAN("a\n\nb"), 0, "1:a|3:b~|");
    assert_reads(SPAN("\xef\xbb\xbf#nccld end\r\nb\r\n"), 0, "1=end|2:b|");
    assert_reads(SPAN("first\n\0\0\0#nccld end\ncut\0\0next\n"), 0, "1:first|2=end|3:cut~|3:next|");
    assert_reads(SPAN("a\n9%\r#nccld end\n\\\\#nccld x\n\\n\n"), 0,
                 "1:a|2:9%|2:#nccld end|3:\\#nccld x|4:\\n|");
    assert_reads(SPAN("\xff\xfe\x3d\xd8\x00\xde\xe9\x00\n\x00\x00\xdc"), 0, "1:😀é|error");
    assert_reads(SPAN(" \t\nx\xc2\xa0y \xc3\xa0\n\xef\xbb\xbf#nccld end\n"), 0, "2:x y à|3=end|");
    assert_reads(SPAN("\xfe\xff\0a\0b\0\n"), 0, "1:ab|");
    assert_reads(SPAN("\x1f\x8b garbage"), 0, "error");
}
END_TEST

START_TEST(records_attribute_lines)
{
    struct reader *reader =
        open_on(SPAN("#nccld step job=4\n"
                     "#nccld from time=1970-01-01T00:00:01.002Z task=3 pid=8\none\n"
                     "#nccld from pid=9\ntwo\n#nccld from task=1\n#nccld step job=5\nthree\n"),
                (struct reader_options){0});
    static const struct reader_origin expected[] = {{1002, 3, 8}, {-1, -1, 9}, {-1, -1, -1}};
    struct reader_entry entry;
    size_t line = 0;

    while (line < COUNT_OF(expected) && reader_next(reader, &entry)) {
        if (entry.kind.size)
            continue;

        struct reader_origin origin = reader_origin(reader);
        ck_assert(memcmp(&origin, &expected[line], sizeof origin) == 0);
        line++;
    }
    ck_assert_uint_eq(line, COUNT_OF(expected));
    reader_close(reader);
}
END_TEST

static void append_gzip(struct span text, struct buffer *out)
{
    z_stream stream = {.next_in = (const Bytef *)text.data, .avail_in = (uInt)text.size};

    ck_assert(deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, text.size);
    ck_assert(buffer_reserve(out, stream.avail_out));
    stream.next_out = (Bytef *)out->data + out->size;
    ck_assert(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    out->size += stream.total_out;
    deflateEnd(&stream);
}

static void append_zstd(struct span text, struct buffer *out)
{
    size_t room = ZSTD_compressBound(text.size);

    ck_assert(buffer_reserve(out, room));
    out->size += ZSTD_compress(out->data + out->size, room, text.data, text.size, 1);
}

static void encode(struct span text, uint64_t encoding, struct buffer *out)
{
    static const char *const marks[] = {"", "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"};

    buffer_clear(out);
    buffer_append(out, span_of(marks[encoding]));
    for (size_t i = 0; i < text.size; i++) {
        const char unit[] = {0, text.data[i], 0};

        buffer_append(out, (struct span){unit + (encoding != 3), encoding < 2 ? 1 : 2});
    }
}

START_TEST(any_text_reads_the_same_in_any_form)
{
    void (*const packers[])(struct span, struct buffer *) = {append_gzip, append_zstd};
    struct buffer text = {0};
    struct buffer expected = {0};
    struct buffer encoded = {0};
    struct buffer packed = {0};

    for (int round = 0; round < 300; round++) {
        random_text(&text, round % 2 ? SPAN("abcdefgh \n") : SPAN("abcdefghijklmn#\\\r\n\0"),
                    20000);

        struct reader *reader = open_on(buffer_span(&text), (struct reader_options){0});
        transcribe(reader, &expected);
        reader_close(reader);
        encode(buffer_span(&text), random_below(4), &encoded);
        assert_reads(buffer_span(&encoded), 1 + random_below(600), buffer_text(&expected));

        size_t packer = random_below(COUNT_OF(packers));
        size_t split = random_below(encoded.size + 1);
        buffer_clear(&packed);
        packers[packer](span_first(buffer_span(&encoded), split), &packed);
        packers[packer](span_skip(buffer_span(&encoded), split), &packed);
        assert_reads(buffer_span(&packed), 1 + random_below(600), buffer_text(&expected));

        reader =
            open_on(span_first(buffer_span(&packed), packed.size - 1), (struct reader_options){0});
        transcribe(reader, &expected);
        ck_assert_ptr_nonnull(reader_error(reader));
        reader_close(reader);
    }
    buffer_free(&text);
    buffer_free(&expected);
    buffer_free(&encoded);
    buffer_free(&packed);
}
END_TEST

START_TEST(an_endless_line_comes_in_pieces)
{
    struct buffer text = {0};
    struct reader_entry entry;

    buffer_printf(&text, "%0*d#nccld end\n", 2 * READER_LINE_LIMIT, 0);

    struct reader *reader = open_on(buffer_span(&text), (struct reader_options){0});
    for (int piece = 0; piece < 2; piece++)
        ck_assert(reader_next(reader, &entry) && entry.text.size == READER_LINE_LIMIT);
    transcribe(reader, &text);
    assert_span(buffer_span(&text), "1:#nccld end|");
    reader_close(reader);
    buffer_free(&text);
}
END_TEST

START_TEST(a_growing_file_gives_whole_lines_until_it_is_rewritten)
{
    struct reader *reader =
        open_on(SPAN("a\nb"), (struct reader_options){.reopen = true, .growing = true});
    struct buffer entries = {0};

    transcribe(reader, &entries);
    assert_span(buffer_span(&entries), "1:a|");
    ck_assert(pwrite(file, "c\n", 2, 3) == 2);
    transcribe(reader, &entries);
    assert_span(buffer_span(&entries), "2:bc|");
    ck_assert(!reader_lost_file(reader));
    ck_assert(pwrite(file, "another\n", 8, 0) == 8);
    transcribe(reader, &entries);
    ck_assert(!entries.size && reader_lost_file(reader));
    reader_close(reader);
    buffer_free(&entries);
}
END_TEST

const char *unit_register(TCase *tests)
{
    tcase_add_test(tests, reads_damaged_and_foreign_text);
    tcase_add_test(tests, records_attribute_lines);
    tcase_add_test(tests, any_text_reads_the_same_in_any_form);
    tcase_add_test(tests, an_endless_line_comes_in_pieces);
    tcase_add_test(tests, a_growing_file_gives_whole_lines_until_it_is_rewritten);
    return "reader";
}
