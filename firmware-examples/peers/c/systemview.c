/* SystemView as one unit, so that the compiler optimises across its files. */
#include "SEGGER_RTT.c"
#include "SEGGER_SYSVIEW.c"

INLINE_ALL void systemview_edge(uint32_t id) { SEGGER_SYSVIEW_RecordVoid(id); }

INLINE_ALL void systemview_value(uint32_t id, uint32_t value) {
    SEGGER_SYSVIEW_RecordU32(id, value);
}

INLINE_ALL void systemview_interrupt_enter(void) { SEGGER_SYSVIEW_RecordEnterISR(); }
INLINE_ALL void systemview_interrupt_exit(void) { SEGGER_SYSVIEW_RecordExitISR(); }
INLINE_ALL void systemview_ready(uint32_t task) { SEGGER_SYSVIEW_OnTaskStartReady(task); }
INLINE_ALL void systemview_switch(uint32_t task) { SEGGER_SYSVIEW_OnTaskStartExec(task); }
INLINE_ALL void systemview_wait(uint32_t task) { SEGGER_SYSVIEW_OnTaskStopReady(task, 1); }
INLINE_ALL void systemview_idle(void) { SEGGER_SYSVIEW_OnIdle(); }

INLINE_ALL void systemview_object(uint32_t id, uint32_t object) {
    SEGGER_SYSVIEW_RecordU32(id, SEGGER_SYSVIEW_ShrinkId(object));
}

INLINE_ALL void systemview_level(uint32_t id, uint32_t queue, uint32_t level) {
    SEGGER_SYSVIEW_RecordU32x2(id, SEGGER_SYSVIEW_ShrinkId(queue), level);
}
