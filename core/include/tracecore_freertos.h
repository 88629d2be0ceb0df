/* Traces FreeRTOS 10.3 and later, and ESP-IDF's. Include it at the end of FreeRTOSConfig.h. docs/freertos.md is the
 * guide.
 *
 * Each macro expands inside the kernel's own source, and so can use its private names and local variables.
 * traceISR_ENTER and its exits stay undefined: ports do not call them in pairs, which would upset the nesting of
 * handlers. */
#ifndef TRACECORE_FREERTOS_H
#define TRACECORE_FREERTOS_H

#if !defined(__ASSEMBLER__) && !defined(TRACECORE_OFF)

#include "tracecore.h"

/* The kernel options that the hooks need. The last two make the kernel fill each new stack with a known byte, and
 * keep the address of its top, for tracecore_watch_stack. */
#undef INCLUDE_xTaskGetCurrentTaskHandle
#define INCLUDE_xTaskGetCurrentTaskHandle 1
#undef INCLUDE_xTaskGetSchedulerState
#define INCLUDE_xTaskGetSchedulerState 1
#undef INCLUDE_uxTaskGetStackHighWaterMark
#define INCLUDE_uxTaskGetStackHighWaterMark 1
#undef configRECORD_STACK_HIGH_ADDRESS
#define configRECORD_STACK_HIGH_ADDRESS 1

#define TRACECORE_ID_(pointer) ((uintptr_t)(pointer))
#define TRACECORE_IF_(condition, statement) do { if (condition) { statement; } } while (0)

/* ---- Tasks ---- */

#define traceTASK_CREATE(task) \
    do { \
        tracecore_name_task(TRACECORE_ID_(task), (task)->pcTaskName); \
        traceTASK_PRIORITY_SET(task, (task)->uxPriority); \
        TRACECORE_IF_(portSTACK_GROWTH < 0, \
                      tracecore_watch_stack(TRACECORE_ID_(task), (uintptr_t)(task)->pxStack, \
                                            (uintptr_t)((task)->pxEndOfStack + 1), tskSTACK_FILL_BYTE)); \
    } while (0)

#define traceTASK_DELETE(task) \
    do { \
        tracecore_unwatch_stack(TRACECORE_ID_(task)); \
        tracecore_task_end(TRACECORE_ID_(task)); \
    } while (0)

/* The kernel's variable for the idle tasks' handles. In version 11 it is an array. In version 10 it has another
 * name, and is one handle, or an array in ESP-IDF. traceTASK_SWITCHED_IN goes by its size, which suits all three. */
#define TRACECORE_IDLE_TASKS_10 xIdleTaskHandle
#define TRACECORE_IDLE_TASKS_11 xIdleTaskHandles
#define TRACECORE_IDLE_TASKS_ TRACECORE_JOIN_(TRACECORE_IDLE_TASKS_, tskKERNEL_VERSION_MAJOR)

#define traceTASK_SWITCHED_IN() \
    do { \
        const TaskHandle_t task_ = xTaskGetCurrentTaskHandle(); \
        const TaskHandle_t *idle_ = (const TaskHandle_t *)&TRACECORE_IDLE_TASKS_; \
        tracecore_task_switch(TRACECORE_ID_(task_)); \
        for (size_t bytes_ = 0; bytes_ < sizeof TRACECORE_IDLE_TASKS_; bytes_ += sizeof task_) { \
            TRACECORE_IF_(task_ == *idle_++, tracecore_idle_begin()); \
        } \
    } while (0)

#define traceMOVED_TASK_TO_READY_STATE(task) tracecore_task_ready(TRACECORE_ID_(task))
#define traceTASK_SUSPEND(task) tracecore_task_suspend(TRACECORE_ID_(task))

/* ---- Wake-ups while the scheduler is suspended ----
 *
 * The kernel calls traceMOVED_TASK_TO_READY_STATE for these only when the scheduler resumes, which would hide how
 * long the task has waited to run. So these macros record each wake-up when it happens. */

#define TRACECORE_WAKE_EARLY_(is_woken, task) \
    TRACECORE_IF_((is_woken) && xTaskGetSchedulerState() == taskSCHEDULER_SUSPENDED, traceMOVED_TASK_TO_READY_STATE(task))
#define TRACECORE_WAKE_FIRST_(waiters) \
    TRACECORE_WAKE_EARLY_(!listLIST_IS_EMPTY(waiters), listGET_OWNER_OF_HEAD_ENTRY(waiters))

/* Whether the scheduler is suspended. In ESP-IDF, uxSchedulerSuspended is an array with an entry for each core, and
 * the first core's entry is the one that holds up the tick. */
#define TRACECORE_IS_SUSPENDED_ (*(const volatile UBaseType_t *)&uxSchedulerSuspended != 0)

#define traceTASK_RESUME_FROM_ISR(task) TRACECORE_IF_(TRACECORE_IS_SUSPENDED_, traceMOVED_TASK_TO_READY_STATE(task))

/* While the scheduler is suspended, a tick only adds to xPendedTicks and wakes nobody. So this records the delayed
 * tasks that are due at this tick. The interrupted task may be changing the list, so each item is checked to be
 * still in it. */
#define traceTASK_INCREMENT_TICK(count) \
    do { \
        const TickType_t now_ = (TickType_t)((count) + xPendedTicks + 1U); \
        const ListItem_t *item_ = TRACECORE_IS_SUSPENDED_ ? listGET_HEAD_ENTRY(pxDelayedTaskList) : NULL; \
        while (item_ != NULL && item_ != listGET_END_MARKER(pxDelayedTaskList) && \
               listIS_CONTAINED_WITHIN(pxDelayedTaskList, item_) && listGET_LIST_ITEM_VALUE(item_) <= now_) { \
            TRACECORE_IF_(listGET_LIST_ITEM_VALUE(item_) == now_, \
                          traceMOVED_TASK_TO_READY_STATE(listGET_LIST_ITEM_OWNER(item_))); \
            item_ = listGET_NEXT(item_); \
        } \
    } while (0)

/* ---- Priorities ---- */

#define traceTASK_PRIORITY_SET(task, priority) tracecore_task_priority(TRACECORE_ID_(task), (uint8_t)(priority))
#define traceTASK_PRIORITY_INHERIT(task, priority) tracecore_task_inherit(TRACECORE_ID_(task), (uint8_t)(priority))
/* When one of several waiters times out, the holder falls only to the next waiter's priority. */
#define traceTASK_PRIORITY_DISINHERIT(task, priority) \
    ((priority) == (task)->uxBasePriority ? traceTASK_PRIORITY_SET(task, priority) \
                                          : traceTASK_PRIORITY_INHERIT(task, priority))

/* ---- Blocking. No other task runs meanwhile, so this is where the stacks are checked ---- */

#define TRACECORE_WAIT_(reason, object) \
    do { \
        tracecore_check_stacks(); \
        tracecore_task_wait(reason, TRACECORE_ID_(object)); \
    } while (0)

/* For the kernel's calls that take a time limit, all of which call it xTicksToWait. */
#define TRACECORE_WAIT_TICKS_(reason, object) \
    TRACECORE_WAIT_((reason) + (INCLUDE_vTaskSuspend == 1 && xTicksToWait == portMAX_DELAY ? TRACECORE_WAIT_FOR_EVER \
                                                                                           : TRACECORE_WAIT_WITH_LIMIT), \
                    object)

#define traceTASK_DELAY() TRACECORE_WAIT_(TRACECORE_WAIT_DELAY, 0)
/* Only xTaskDelayUntil ends a cycle, but the timer task's wait calls this hook too. The length of the argument's
 * text tells them apart: only xTaskDelayUntil passes xTimeToWake. */
#define traceTASK_DELAY_UNTIL(time) \
    do { \
        TRACECORE_IF_(sizeof #time == sizeof "xTimeToWake", tracecore_cycle_met()); \
        traceTASK_DELAY(); \
    } while (0)
#define traceRETURN_xTaskDelayUntil(has_slept) \
    TRACECORE_IF_((has_slept) == pdFALSE, tracecore_cycle_missed((uint64_t)xTimeIncrement * (1000000000U / configTICK_RATE_HZ)))

/* ---- Notifications ---- */

#define traceTASK_NOTIFY_TAKE_BLOCK(index) TRACECORE_WAIT_TICKS_(TRACECORE_WAIT_NOTIFICATION, 0)
#define traceTASK_NOTIFY_WAIT_BLOCK(index) TRACECORE_WAIT_TICKS_(TRACECORE_WAIT_NOTIFICATION, 0)
#define traceTASK_NOTIFY(index) tracecore_task_notify(TRACECORE_ID_(pxTCB))
#define traceTASK_NOTIFY_GIVE_FROM_ISR(index) traceTASK_NOTIFY_FROM_ISR(index)
#define traceTASK_NOTIFY_FROM_ISR(index) \
    do { \
        traceTASK_NOTIFY(index); \
        TRACECORE_WAKE_EARLY_(ucOriginalNotifyState == taskWAITING_NOTIFICATION, pxTCB); \
    } while (0)

/* ---- Queues, semaphores and mutexes: each hook comes before the count changes ---- */

#define TRACECORE_IS_MUTEX_(queue) ((queue)->uxQueueType == queueQUEUE_IS_MUTEX)

#define traceQUEUE_CREATE(queue) \
    tracecore_object_made(TRACECORE_ID_(queue), \
                          ucQueueType == queueQUEUE_TYPE_MUTEX || ucQueueType == queueQUEUE_TYPE_RECURSIVE_MUTEX \
                              ? TRACECORE_MUTEX \
                              : (queue)->uxItemSize == 0 ? TRACECORE_SEMAPHORE : TRACECORE_QUEUE, \
                          (uint32_t)(queue)->uxLength)
#define traceQUEUE_DELETE(queue) tracecore_object_deleted(TRACECORE_ID_(queue))
#define traceQUEUE_REGISTRY_ADD(queue, name) tracecore_name_object(TRACECORE_ID_(queue), (name))
#define traceENTER_xQueueGenericReset(queue, is_new) \
    TRACECORE_IF_((is_new) == pdFALSE, tracecore_queue_reset(TRACECORE_ID_(queue)))

#define traceBLOCKING_ON_QUEUE_SEND(queue) TRACECORE_WAIT_TICKS_(TRACECORE_WAIT_SEND, queue)
#define traceBLOCKING_ON_QUEUE_PEEK(queue) TRACECORE_WAIT_TICKS_(TRACECORE_WAIT_RECEIVE, queue)
#define traceBLOCKING_ON_QUEUE_RECEIVE(queue) \
    TRACECORE_WAIT_TICKS_(TRACECORE_IS_MUTEX_(queue) ? TRACECORE_WAIT_MUTEX : TRACECORE_WAIT_RECEIVE, queue)

/* The kernel gives a new mutex once, while it has no holder, to make it free. That is not recorded as an unlock. */
#define traceQUEUE_SEND(queue) \
    do { \
        if (!TRACECORE_IS_MUTEX_(queue)) { \
            traceQUEUE_SEND_FROM_ISR(queue); \
        } else if ((queue)->u.xSemaphore.xMutexHolder != NULL) { \
            tracecore_mutex_unlock(TRACECORE_ID_(queue)); \
        } \
    } while (0)
/* Overwriting a full queue leaves its level as it is. */
#define traceQUEUE_SEND_FROM_ISR(queue) \
    do { \
        tracecore_queue_send(TRACECORE_ID_(queue), \
                             (uint32_t)(queue)->uxMessagesWaiting + ((queue)->uxMessagesWaiting < (queue)->uxLength)); \
        TRACECORE_WAKE_FIRST_(&(queue)->xTasksWaitingToReceive); \
    } while (0)

#define traceQUEUE_RECEIVE(queue) \
    do { \
        if (!TRACECORE_IS_MUTEX_(queue)) { \
            traceQUEUE_RECEIVE_FROM_ISR(queue); \
        } else if (xTaskGetCurrentTaskHandle() != NULL) { \
            tracecore_mutex_lock(TRACECORE_ID_(queue)); \
        } \
    } while (0)
#define traceQUEUE_RECEIVE_FROM_ISR(queue) \
    do { \
        tracecore_queue_receive(TRACECORE_ID_(queue), (uint32_t)(queue)->uxMessagesWaiting - 1U); \
        TRACECORE_WAKE_FIRST_(&(queue)->xTasksWaitingToSend); \
    } while (0)

/* The kernel sets xEntryTimeSet only when a call is going to wait. A call that fails without waiting has not timed
 * out. */
#define traceQUEUE_RECEIVE_FAILED(queue) TRACECORE_IF_(xEntryTimeSet != pdFALSE, tracecore_wait_timed_out(TRACECORE_ID_(queue)))
#define traceQUEUE_PEEK_FAILED(queue) traceQUEUE_RECEIVE_FAILED(queue)
#define traceQUEUE_SEND_FROM_ISR_FAILED(queue) tracecore_send_failed(TRACECORE_ID_(queue))
#define traceQUEUE_SEND_FAILED(queue) \
    do { \
        traceQUEUE_RECEIVE_FAILED(queue); \
        TRACECORE_IF_(!TRACECORE_IS_MUTEX_(queue), traceQUEUE_SEND_FROM_ISR_FAILED(queue)); \
    } while (0)

/* ESP-IDF calls these for its semaphores and mutexes, in place of those for queues. */
#define traceQUEUE_SEMAPHORE_RECEIVE(queue) traceQUEUE_RECEIVE(queue)
#define traceQUEUE_GIVE_FROM_ISR(queue) traceQUEUE_SEND_FROM_ISR(queue)
#define traceQUEUE_GIVE_FROM_ISR_FAILED(queue) traceQUEUE_SEND_FROM_ISR_FAILED(queue)

/* ---- Event groups ---- */

#define traceEVENT_GROUP_CREATE(group) tracecore_object_made(TRACECORE_ID_(group), TRACECORE_EVENT_GROUP, 0)
#define traceEVENT_GROUP_DELETE(group) tracecore_object_deleted(TRACECORE_ID_(group))
#define traceEVENT_GROUP_SET_BITS(group, bits) tracecore_object_signalled(TRACECORE_ID_(group))
#define traceEVENT_GROUP_SYNC_BLOCK(group, set, awaited) TRACECORE_WAIT_(TRACECORE_WAIT_EVENT, group)
#define traceEVENT_GROUP_WAIT_BITS_BLOCK(group, awaited) TRACECORE_WAIT_(TRACECORE_WAIT_EVENT, group)
#define traceEVENT_GROUP_SYNC_END(group, set, awaited, has_failed) traceEVENT_GROUP_WAIT_BITS_END(group, awaited, has_failed)
#define traceEVENT_GROUP_WAIT_BITS_END(group, awaited, has_failed) \
    TRACECORE_IF_((has_failed) != pdFALSE && xTicksToWait != 0, tracecore_wait_timed_out(TRACECORE_ID_(group)))

/* ---- Stream and message buffers, whose levels are in bytes. They block on a notification ---- */

#define traceSTREAM_BUFFER_CREATE(buffer, type) \
    tracecore_object_made(TRACECORE_ID_(buffer), TRACECORE_STREAM_BUFFER, (uint32_t)((StreamBuffer_t *)(buffer))->xLength - 1U)
#define traceSTREAM_BUFFER_DELETE(buffer) tracecore_object_deleted(TRACECORE_ID_(buffer))
#define traceSTREAM_BUFFER_RESET(buffer) tracecore_queue_reset(TRACECORE_ID_(buffer))
#define traceSTREAM_BUFFER_RESET_FROM_ISR(buffer) traceSTREAM_BUFFER_RESET(buffer)
#define traceBLOCKING_ON_STREAM_BUFFER_SEND(buffer) tracecore_announce_wait_(TRACECORE_WAIT_SEND, TRACECORE_ID_(buffer))
#define traceBLOCKING_ON_STREAM_BUFFER_RECEIVE(buffer) tracecore_announce_wait_(TRACECORE_WAIT_RECEIVE, TRACECORE_ID_(buffer))

#define traceSTREAM_BUFFER_SEND_FAILED(buffer) tracecore_send_failed(TRACECORE_ID_(buffer))
#define traceSTREAM_BUFFER_SEND_FROM_ISR(buffer, sent) traceSTREAM_BUFFER_SEND(buffer, sent)
#define traceSTREAM_BUFFER_SEND(buffer, sent) \
    do { \
        TRACECORE_IF_((sent) > 0, tracecore_queue_send(TRACECORE_ID_(buffer), (uint32_t)prvBytesInBuffer(buffer))); \
        TRACECORE_IF_((sent) < xDataLengthBytes, traceSTREAM_BUFFER_SEND_FAILED(buffer)); \
    } while (0)

#define traceSTREAM_BUFFER_RECEIVE_FAILED(buffer) TRACECORE_IF_(xTicksToWait != 0, tracecore_wait_timed_out(TRACECORE_ID_(buffer)))
#define traceSTREAM_BUFFER_RECEIVE_FROM_ISR(buffer, received) traceSTREAM_BUFFER_RECEIVE(buffer, received)
#define traceSTREAM_BUFFER_RECEIVE(buffer, received) \
    TRACECORE_IF_((received) > 0, tracecore_queue_receive(TRACECORE_ID_(buffer), (uint32_t)prvBytesInBuffer(buffer)))

/* ---- Software timers ---- */

#define traceTIMER_CREATE(timer) \
    do { \
        tracecore_object_made(TRACECORE_ID_(timer), TRACECORE_TIMER, 0); \
        tracecore_name_object(TRACECORE_ID_(timer), (timer)->pcTimerName); \
    } while (0)
#define traceTIMER_COMMAND_RECEIVED(timer, command, value) \
    TRACECORE_IF_((command) == tmrCOMMAND_DELETE, tracecore_object_deleted(TRACECORE_ID_(timer)))

/* No hook follows a timer's callback. So this declares a variable whose cleanup function records the end: the
 * callback is the last thing in the block that has this hook. */
#define traceTIMER_EXPIRED(timer) \
    TRACECORE_UNTIL_END_(tracecore_leave_timer_) const uintptr_t timer_ = \
        (tracecore_timer_callback_begin(TRACECORE_ID_(timer)), TRACECORE_ID_(timer))

TRACECORE_INLINE_ void tracecore_leave_timer_(const uintptr_t *timer)
{
    tracecore_timer_callback_end(*timer);
}

/* ---- The heap ---- */

#define traceMALLOC(address, size) \
    tracecore_allocated(TRACECORE_ID_(address), (size), TRACECORE_ID_(__builtin_return_address(0)))
#define traceFREE(address, size) tracecore_freed(TRACECORE_ID_(address))

#endif
#endif
