/* SystemView as one unit, so that the compiler optimises across its files. */
#ifdef __riscv
/* It keeps the low 32 bits of a pointer, on purpose. */
#pragma GCC diagnostic ignored "-Wpointer-to-int-cast"
#include <string.h>

/* This header makes the 32-bit types longs, which have 64 bits here. */
#include "Global.h"
#undef U32
#undef I32
#define U32 unsigned
#define I32 int

/* RTT has no writer in assembly for RISC-V. For a packet's few bytes, a loop in line beats a call. */
static inline void copy_bytes(volatile char *to, const char *from, size_t count) {
    for (const char *end = from + count; from != end;) {
        *to++ = *from++;
    }
}
#define memcpy(to, from, count) copy_bytes((char *)(to), (const char *)(from), count)
#endif

#include "SEGGER_RTT.c"
#include "SEGGER_SYSVIEW.c"

INLINE_ALL void systemview_edge(uint32_t id) { SEGGER_SYSVIEW_RecordVoid(id); }

INLINE_ALL void systemview_value(uint32_t id, uint32_t value) {
    SEGGER_SYSVIEW_RecordU32(id, value);
}

INLINE_ALL void systemview_interrupt_enter(void) { SEGGER_SYSVIEW_RecordEnterISR(); }
INLINE_ALL void systemview_interrupt_exit(void) { SEGGER_SYSVIEW_RecordExitISR(); }
INLINE_ALL void systemview_ready(uintptr_t task) { SEGGER_SYSVIEW_OnTaskStartReady(task); }
INLINE_ALL void systemview_switch(uintptr_t task) { SEGGER_SYSVIEW_OnTaskStartExec(task); }
INLINE_ALL void systemview_wait(uintptr_t task) { SEGGER_SYSVIEW_OnTaskStopReady(task, 1); }
INLINE_ALL void systemview_idle(void) { SEGGER_SYSVIEW_OnIdle(); }

INLINE_ALL void systemview_object(uint32_t id, uintptr_t object) {
    SEGGER_SYSVIEW_RecordU32(id, SEGGER_SYSVIEW_ShrinkId(object));
}

INLINE_ALL void systemview_level(uint32_t id, uintptr_t queue, uint32_t level) {
    SEGGER_SYSVIEW_RecordU32x2(id, SEGGER_SYSVIEW_ShrinkId(queue), level);
}
