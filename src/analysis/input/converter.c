/* The work is zlib's, libzstd's and iconv's. A compressed file may have several members. */
#include "converter.h"

#include "nccld/output.h"

#include <errno.h>
#include <iconv.h>
#include <limits.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#define GZIP_ONLY (16 + MAX_WBITS)

/* With neither of the first two, it is gzip's. */
struct converter {
    iconv_t utf16;
    ZSTD_DStream *zstd;
    z_stream gzip;
    bool is_whole;
};

const char *converter_open_unpacker(struct span start, struct converter **converter)
{
    /* pzstd begins with a skippable frame. */
    bool is_zstd = span_starts_with_one_of(start, WORDS("\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"));

    if (span_starts_with(start, SPAN("\3757zX")))
        return "it is compressed with xz; try: xzcat FILE | nccld COMMAND -";
    if (span_starts_with(start, SPAN("BZh")) && span_starts_with(span_skip(start, 4), SPAN("1AY")))
        return "it is compressed with bzip2; try: bzcat FILE | nccld COMMAND -";
    if (span_starts_with(start, SPAN("PK\3\4")))
        return "it is a zip archive; unpack it first";
    if (!is_zstd && !span_starts_with(start, SPAN("\x1f\x8b")))
        return NULL;

    *converter = must(calloc(1, sizeof **converter));
    if (is_zstd)
        (*converter)->zstd = must(ZSTD_createDStream());
    else if (inflateInit2(&(*converter)->gzip, GZIP_ONLY) != Z_OK)
        must(NULL);
    return NULL;
}

/* iconv reads the order of the bytes from the mark. */
const char *converter_open_decoder(struct span start, struct converter **converter)
{
    if (!span_starts_with_one_of(start, WORDS("\xff\xfe", "\xfe\xff")))
        return NULL;

    iconv_t utf16 = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)utf16 == -1)
        return "it is UTF-16, which this system's iconv cannot convert";
    *converter = must(malloc(sizeof **converter));
    **converter = (struct converter){.utf16 = utf16, .is_whole = true};
    return NULL;
}

void converter_close(struct converter *converter)
{
    if (!converter)
        return;
    if (converter->utf16)
        iconv_close(converter->utf16);
    else if (converter->zstd)
        ZSTD_freeDStream(converter->zstd);
    else
        inflateEnd(&converter->gzip);
    free(converter);
}

/* It leaves half a character in `in`, for the next call. */
static const char *run_iconv(struct converter *converter, struct span *in, char *out, size_t *size)
{
    char *next;
    size_t room = *size;

    memcpy(&next, &in->data, sizeof next); /* iconv's input lacks its const. */
    size_t result = iconv(converter->utf16, &next, &in->size, &out, &room);
    in->data = next;
    *size -= room;
    return result == (size_t)-1 && errno == EILSEQ ? "its UTF-16 is damaged" : NULL;
}

static const char *run_zstd(struct converter *converter, struct span *in, void *out, size_t *size)
{
    ZSTD_inBuffer packed = {in->data, in->size, 0};
    ZSTD_outBuffer room = {out, *size, 0};
    size_t result = ZSTD_decompressStream(converter->zstd, &room, &packed);

    *in = span_skip(*in, packed.pos);
    *size = room.pos;
    if (packed.pos || room.pos)
        converter->is_whole = result == 0;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

static const char *run_gzip(struct converter *converter, struct span *in, char *out, size_t *size)
{
    z_stream *stream = &converter->gzip;

    /* Like gzip itself, allow padding after a member. */
    while (converter->is_whole && in->size && !in->data[0])
        *in = span_skip(*in, 1);
    if (converter->is_whole && in->size) {
        inflateReset(stream);
        converter->is_whole = false;
    }

    stream->next_in = (const Bytef *)in->data;
    stream->avail_in = (uInt)span_first(*in, UINT_MAX).size;
    stream->next_out = (Bytef *)out;
    stream->avail_out = *size < UINT_MAX ? (uInt)*size : UINT_MAX;
    int result = converter->is_whole ? Z_STREAM_END : inflate(stream, Z_NO_FLUSH);

    *in = span_from(*in, (const char *)stream->next_in);
    *size = (size_t)((char *)stream->next_out - out);
    converter->is_whole = result == Z_STREAM_END;
    if (converter->is_whole || result == Z_OK || result == Z_BUF_ERROR)
        return NULL;
    return "the gzip data is damaged";
}

const char *converter_run(struct converter *converter, struct span *in, char *out, size_t *size)
{
    if (converter->utf16)
        return run_iconv(converter, in, out, size);
    return converter->zstd ? run_zstd(converter, in, out, size)
                           : run_gzip(converter, in, out, size);
}

bool converter_is_whole(const struct converter *converter)
{
    return converter->is_whole;
}
