/* What the page holds, and how much room each part has. */
#pragma once

#include "collector/export/page_data.h"

extern const struct page_query page_trace_queries[];
extern const struct page_query page_comparison_queries[];

/* These make the temporary tables that the queries read, apart from e_heading. */
void page_queries_prepare(struct db *db);
void page_queries_prepare_comparison(struct db *db);
