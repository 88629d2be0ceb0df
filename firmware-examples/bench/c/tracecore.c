#include "tracecore.h"

/* The mean of this, less that of an empty function, is two edges. */
void span_from_c(void)
{
    TRACECORE_SCOPE("from C");
}

void nothing_from_c(void)
{
}
