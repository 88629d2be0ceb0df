/* Traces ThreadX 6 on one core. Include it at the end of tx_user.h, and compile core/c/tracecore_threadx.c with the kernel.
 * docs/threadx.md is the guide. It takes the place of TraceX's buffer and of the execution profile kit. */
#ifndef TRACECORE_THREADX_H
#define TRACECORE_THREADX_H
#ifndef TRACECORE_OFF

/* TX_ENABLE_EVENT_TRACE makes the kernel report its calls. TX_ENABLE_EXECUTION_CHANGE_NOTIFY makes the port's
 * assembly report thread switches and interrupts. */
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

/* Byte pools are the heap. This follows the caller's own search. If the pool still has the caller as its owner, the
 * kernel will not search again, so a call that does not wait has failed. */
#define TX_BYTE_ALLOCATE_EXTENSION \
    if (work_ptr != TX_NULL || (wait_option == TX_NO_WAIT && pool_ptr->tx_byte_pool_owner == thread_ptr)) { \
        tracecore_allocated((uintptr_t)work_ptr, memory_size, 0); \
    }

/* ThreadX has no hook round a timer's function. So tracecore_threadx.c replaces that function with a wrapper, and
 * keeps the original in this extra field. The 64-bit ports use the extension themselves, so their timers' functions
 * are not traced. */
#if UINTPTR_MAX == UINT32_MAX && !defined(TX_TIMER_INTERNAL_EXTENSION) && !defined(TX_NO_TIMER)
#define TRACECORE_THREADX_TIMERS_
#define TX_TIMER_INTERNAL_EXTENSION VOID (*tracecore_function_)(ULONG);
#endif

#endif
#endif
#endif
