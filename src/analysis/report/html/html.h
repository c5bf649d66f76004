/*
 * What all pages share. A page is one file, with no script and nothing to fetch. Markup is printed
 * as it is; any other text goes through html_escape.
 */
#ifndef ANALYSIS_REPORT_HTML_HTML_H
#define ANALYSIS_REPORT_HTML_HTML_H

#include "nccld/span.h"

/* Prints all up to the page's content. `title` is markup, and `style` is the page's own CSS. */
void html_begin(const char *title, const char *style);
void html_end(void);

/* Between these two, all that is printed goes into `markup`, which the caller frees. */
void html_begin_draft(char **markup);
void html_end_draft(void);

/*
 * At most `limit` bytes of the text, and an ellipsis if there was more. It is safe in an element
 * and in a quoted attribute, and lasts until the draft or the page ends.
 */
const char *html_escape(const char *text, size_t limit);

#endif
