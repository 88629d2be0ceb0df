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
    TRACECORE_SPAN_BEGIN_VALUES(several, "several", depth, speed, "text", tracecore_flow_start(1));
    TRACECORE_INSTANT_VALUES("instant", depth > 0, tracecore_flow_end(1));
    TRACECORE_SCOPE_NAMED("at run time");
    TRACECORE_CYCLE(1000000);
    TRACECORE_MEASURE_OVERHEAD();
    TRACECORE_ENABLE_DOMAIN(net, false);
    tracecore_task_switch(1);
    tracecore_interrupt_enter(2);
    tracecore_interrupts_off(TRACECORE_CALLER());
    tracecore_spin_lock_from(3, tracecore_here());
    tracecore_interrupts_on();
    tracecore_idle_begin();
    tracecore_span_end(several);
    tracecore_span_end(valued);
    tracecore_span_end(plain);
    return 0;
}

static int call_depth;
TRACECORE_FUNCTION_HOOKS(call_depth, 4)

TRACECORE_SAMPLING_HANDLER(TIM2_IRQHandler)
{
    call_depth += (int)tracecore_jittered(100);
}
