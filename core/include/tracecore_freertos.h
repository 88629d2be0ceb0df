/* Traces FreeRTOS 11. Include it at the end of FreeRTOSConfig.h. docs/freertos.md is the guide.
 *
 * Each macro expands inside the kernel's own source, and so can use its private names.
 * traceISR_ENTER and its exits stay undefined: ports call them unpaired. */
#ifndef TRACECORE_FREERTOS_H
#define TRACECORE_FREERTOS_H

#if !defined(__ASSEMBLER__) && !defined(TRACECORE_OFF)

#include "tracecore.h"

#define TRACECORE_ID_(pointer) ((uintptr_t)(pointer))

/* ---- Tasks ---- */

#define traceTASK_CREATE(task) \
    do { \
        tracecore_name_task(TRACECORE_ID_(task), (task)->pcTaskName); \
        traceTASK_PRIORITY_SET(task, (task)->uxPriority); \
    } while (0)

#define traceTASK_SWITCHED_IN() \
    do { \
        const void *task_ = pxCurrentTCB; \
        tracecore_task_switch(TRACECORE_ID_(task_)); \
        for (int core_ = 0; core_ < configNUMBER_OF_CORES; core_++) { \
            if (task_ == xIdleTaskHandles[core_]) { \
                tracecore_idle_begin(); \
            } \
        } \
    } while (0)

#define traceMOVED_TASK_TO_READY_STATE(task) tracecore_task_ready(TRACECORE_ID_(task))
#define traceTASK_SUSPEND(task) tracecore_task_suspend(TRACECORE_ID_(task))
#define traceTASK_DELETE(task) tracecore_task_end(TRACECORE_ID_(task))

/* ---- Priorities ---- */

#define traceTASK_PRIORITY_SET(task, priority) tracecore_task_priority(TRACECORE_ID_(task), (uint8_t)(priority))
#define traceTASK_PRIORITY_INHERIT(task, priority) tracecore_task_inherit(TRACECORE_ID_(task), (uint8_t)(priority))
/* When one of several waiters times out, the holder falls only to the next waiter's priority. */
#define traceTASK_PRIORITY_DISINHERIT(task, priority) \
    ((priority) == (task)->uxBasePriority ? traceTASK_PRIORITY_SET(task, priority) \
                                          : traceTASK_PRIORITY_INHERIT(task, priority))

/* ---- Blocking ---- */

#define TRACECORE_WAIT_EVENT_() tracecore_task_wait(TRACECORE_WAIT_EVENT, 0)

#define traceTASK_DELAY() tracecore_task_wait(TRACECORE_WAIT_DELAY, 0)
#define traceTASK_DELAY_UNTIL(time) traceTASK_DELAY()
#define traceTASK_NOTIFY_TAKE_BLOCK(index) TRACECORE_WAIT_EVENT_()
#define traceTASK_NOTIFY_WAIT_BLOCK(index) TRACECORE_WAIT_EVENT_()
#define traceEVENT_GROUP_SYNC_BLOCK(group, set, awaited) tracecore_task_wait(TRACECORE_WAIT_EVENT, TRACECORE_ID_(group))
#define traceEVENT_GROUP_WAIT_BITS_BLOCK(group, awaited) tracecore_task_wait(TRACECORE_WAIT_EVENT, TRACECORE_ID_(group))
/* A stream buffer blocks on a notification. */

#define traceBLOCKING_ON_QUEUE_SEND(queue) tracecore_task_wait(TRACECORE_WAIT_SEND, TRACECORE_ID_(queue))
#define traceBLOCKING_ON_QUEUE_PEEK(queue) tracecore_task_wait(TRACECORE_WAIT_RECEIVE, TRACECORE_ID_(queue))
#define traceBLOCKING_ON_QUEUE_RECEIVE(queue) \
    tracecore_task_wait(TRACECORE_IS_MUTEX_(queue) ? TRACECORE_WAIT_MUTEX : TRACECORE_WAIT_RECEIVE, \
                        TRACECORE_ID_(queue))

/* ---- Queues, semaphores and mutexes: each hook comes before the count changes ---- */

#define TRACECORE_IS_MUTEX_(queue) ((queue)->uxQueueType == queueQUEUE_IS_MUTEX)

#define traceQUEUE_REGISTRY_ADD(queue, name) tracecore_name_object(TRACECORE_ID_(queue), (name))

#define traceQUEUE_SEND(queue) \
    (TRACECORE_IS_MUTEX_(queue) ? tracecore_mutex_unlock(TRACECORE_ID_(queue)) : traceQUEUE_SEND_FROM_ISR(queue))
/* Overwriting a full queue leaves its level as it is. */
#define traceQUEUE_SEND_FROM_ISR(queue) \
    tracecore_queue_send(TRACECORE_ID_(queue), \
                         (uint32_t)(queue)->uxMessagesWaiting + ((queue)->uxMessagesWaiting < (queue)->uxLength))

#define traceQUEUE_RECEIVE(queue) \
    (TRACECORE_IS_MUTEX_(queue) ? tracecore_mutex_lock(TRACECORE_ID_(queue)) : traceQUEUE_RECEIVE_FROM_ISR(queue))
#define traceQUEUE_RECEIVE_FROM_ISR(queue) \
    tracecore_queue_receive(TRACECORE_ID_(queue), (uint32_t)(queue)->uxMessagesWaiting - 1U)

#endif
#endif
