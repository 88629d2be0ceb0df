/* SystemView's settings. It looks for them under this name. */
#pragma once
#include "board.h"

#define SEGGER_SYSVIEW_GET_TIMESTAMP() board_now()
#ifdef __riscv
#define SEGGER_SYSVIEW_GET_INTERRUPT_ID() board_interrupt()
#endif
#define SEGGER_SYSVIEW_RTT_BUFFER_SIZE TRACE_BYTES
#define SEGGER_SYSVIEW_ID_SHIFT 2
/* Each of these saves instructions. */
#define SEGGER_SYSVIEW_RTT_CHANNEL 1
#define SEGGER_SYSVIEW_SUPPORT_LONG_ID 0
#define SEGGER_SYSVIEW_USE_STATIC_BUFFER 0
#define SEGGER_SYSVIEW_LOCK() { uint32_t before = board_mask();
#define SEGGER_SYSVIEW_UNLOCK() board_unmask(before); }
