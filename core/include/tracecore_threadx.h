/* Traces ThreadX 6 on one core. Include it at the end of tx_user.h, and compile core/c/tracecore_threadx.c with the kernel.
 * docs/threadx.md is the guide. It takes the place of TraceX's buffer and of the execution profile kit. */
#ifndef TRACECORE_THREADX_H
#define TRACECORE_THREADX_H
#ifndef TRACECORE_OFF

/* The first has the kernel tell of its calls, and the second has the port's assembly tell of its switches. */
#ifndef TX_ENABLE_EVENT_TRACE
#define TX_ENABLE_EVENT_TRACE
#endif
#ifndef TX_ENABLE_EXECUTION_CHANGE_NOTIFY
#define TX_ENABLE_EXECUTION_CHANGE_NOTIFY
#endif

#ifndef __ASSEMBLER__

#include "tracecore.h"

#ifdef __cplusplus
extern "C"
#endif
void tracecore_threadx_event_(unsigned long event, void *subject, uintptr_t second, uintptr_t third, uintptr_t fourth);

/* The kernel has interrupts off here, and has not yet changed the object. */
#define TX_TRACE_IN_LINE_INSERT(event, subject, second, third, fourth, filter) \
    tracecore_threadx_event_(event, (void *)(uintptr_t)(subject), (uintptr_t)(second), (uintptr_t)(third), (uintptr_t)(fourth));

/* Byte pools are the heap. Each of these follows a search: the caller's own, or one for a thread that waits. */
#define TX_BYTE_ALLOCATE_EXTENSION \
    if (work_ptr != TX_NULL || (wait_option == TX_NO_WAIT && pool_ptr->tx_byte_pool_owner == thread_ptr)) { \
        tracecore_allocated((uintptr_t)work_ptr, memory_size, 0); \
    }
#define TX_BYTE_RELEASE_EXTENSION \
    if (work_ptr != TX_NULL) { \
        tracecore_allocated((uintptr_t)work_ptr, memory_size, 0); \
    }

/* No hook is round a timer's function, so one of ours takes its place. The 64-bit ports use this field themselves. */
#if UINTPTR_MAX == UINT32_MAX && !defined(TX_TIMER_INTERNAL_EXTENSION)
#define TRACECORE_THREADX_TIMERS_
#define TX_TIMER_INTERNAL_EXTENSION VOID (*tracecore_function_)(ULONG);
#endif

#endif
#endif
#endif
