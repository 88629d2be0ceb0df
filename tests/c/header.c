/* Uses every macro of the header. It is compiled as C99 and as C++, and never linked. */
#include "tracecore.h"

int every_macro(int depth, float speed);

int every_macro(int depth, float speed)
{
    TRACECORE_SCOPE("scope");
    TRACECORE_SCOPE("another scope");
    TRACECORE_SPAN_BEGIN(plain, "plain");
    TRACECORE_SPAN_BEGIN_VALUE(valued, "valued", depth + 1);
    TRACECORE_INSTANT("instant");
    TRACECORE_INSTANT_VALUE("instant", depth);
    TRACECORE_COUNTER("depth", depth);
    TRACECORE_COUNTER_FLOAT("speed", speed);
    tracecore_span_end(valued);
    tracecore_span_end(plain);
    return 0;
}
