/* SystemView as one unit, so that the compiler optimises across its files. */
#include "SEGGER_RTT.c"
#include "SEGGER_SYSVIEW.c"

INLINE_ALL void systemview_edge(uint32_t id) { SEGGER_SYSVIEW_RecordVoid(id); }

INLINE_ALL void systemview_value(uint32_t id, uint32_t value) {
    SEGGER_SYSVIEW_RecordU32(id, value);
}
