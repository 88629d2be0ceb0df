/* Turns ThreadX's trace hooks into tracecore's events. tracecore_threadx.h connects the hooks to this file.
 *
 * Most hooks run before the kernel has changed the object, so this file works out from the object's state what the
 * call is about to do. ThreadX also completes calls on behalf of a thread that waits: it hands over the mutex or the
 * message, and only then wakes that thread. The tracecore_..._for functions record those. */
#define TX_SOURCE_CODE
#include "tx_api.h"
#include "tx_thread.h"
#include "tx_timer.h"
#include "tx_trace.h"

#ifndef TRACECORE_OFF
#ifndef TRACECORE_THREADX_H
#error "include tracecore_threadx.h in tx_user.h, and define TX_INCLUDE_USER_DEFINE_FILE for C and for assembly"
#endif

#define ID(pointer) ((uintptr_t)(pointer))
/* ThreadX has no idle thread. While no thread is ready, the core is recorded as idling in the task with this id. */
#define SCHEDULER 0

static void introduce(const void *object, int kind, uint32_t capacity, const char *name)
{
    tracecore_object_made(ID(object), kind, capacity);
    if (name != TX_NULL) {
        tracecore_name_object(ID(object), name);
    }
}

/* ---- Threads ---- */

static void tell_priority(const TX_THREAD *thread, UINT own, UINT inherited)
{
    tracecore_task_priority(ID(thread), own < UINT8_MAX ? (uint8_t)own : UINT8_MAX);
    if (inherited < own) {
        tracecore_task_inherit(ID(thread), inherited < UINT8_MAX ? (uint8_t)inherited : UINT8_MAX);
    }
}

static void start_thread(const TX_THREAD *thread)
{
    if (thread->tx_thread_name != TX_NULL) {
        tracecore_name_task(ID(thread), thread->tx_thread_name);
    }
    tell_priority(thread, thread->tx_thread_user_priority, TX_MAX_PRIORITIES);
#if !defined(TX_DISABLE_STACK_FILLING) && !defined(TX_ENABLE_RANDOM_NUMBER_STACK_FILLING)
    tracecore_watch_stack(ID(thread), ID(thread->tx_thread_stack_start), ID(thread->tx_thread_stack_end) + 1, (uint8_t)TX_STACK_FILL);
#endif
}

static void end_thread(const TX_THREAD *thread)
{
    tracecore_unwatch_stack(ID(thread));
    tracecore_task_end(ID(thread));
}

/* What a suspended thread waits for. A thread that waits on an empty queue is a receiver, and on any other a sender. */
static int reason_of(const TX_THREAD *thread)
{
    switch (thread->tx_thread_state) {
    case TX_MUTEX_SUSP:
        return TRACECORE_WAIT_MUTEX;
    case TX_QUEUE_SUSP:
        return ((TX_QUEUE *)thread->tx_thread_suspend_control_block)->tx_queue_enqueued == 0 ? TRACECORE_WAIT_RECEIVE : TRACECORE_WAIT_SEND;
    case TX_SEMAPHORE_SUSP:
    case TX_BLOCK_MEMORY:
    case TX_BYTE_MEMORY:
        return TRACECORE_WAIT_RECEIVE;
    default:
        return TRACECORE_WAIT_EVENT;
    }
}

static void suspend(const TX_THREAD *thread)
{
    UINT state = thread->tx_thread_state;
    bool has_limit = thread->tx_thread_timer.tx_timer_internal_list_head != TX_NULL;
    if (state == TX_PRIORITY_CHANGE) {
        return;
    }
    if (state == TX_COMPLETED) {
        end_thread(thread);
        return;
    }
    tracecore_check_stacks();
    if (state == TX_SLEEP) {
        tracecore_task_wait(TRACECORE_WAIT_DELAY, 0);
#if !defined(TX_TIMER_PROCESS_IN_ISR) && !defined(TX_NO_TIMER)
    } else if (thread == &_tx_timer_thread) {
        /* The timer thread suspends itself until the next timer is due, which is a delay and not a suspension. */
        tracecore_task_wait(TRACECORE_WAIT_DELAY, 0);
#endif
    } else if (state == TX_SUSPENDED) {
        tracecore_task_suspend(ID(thread));
    } else if (state != TX_TERMINATED) {
        tracecore_task_wait(reason_of(thread) + (has_limit ? TRACECORE_WAIT_WITH_LIMIT : TRACECORE_WAIT_FOR_EVER),
                            ID(thread->tx_thread_suspend_control_block));
    }
}

static bool has_timed_out(const TX_THREAD *thread)
{
    UINT status = thread->tx_thread_suspend_status;
    return thread->tx_thread_state > TX_SLEEP && status != TX_SUCCESS && status != TX_DELETED && status != TX_WAIT_ABORTED;
}

static void resume(const TX_THREAD *thread)
{
    UINT state = thread->tx_thread_state;
    uintptr_t object = ID(thread->tx_thread_suspend_control_block);
    /* The kernel changes the priority of a thread that can run by taking it out of its list, and putting it back. */
    if (state == TX_PRIORITY_CHANGE) {
        tell_priority(thread, thread->tx_thread_user_priority, thread->tx_thread_priority);
        return;
    }
    if (state == TX_READY || state == TX_COMPLETED || state == TX_TERMINATED) {
        return;
    }
    /* Another thread suspended this one while it waited. Now that the wait is over, it is suspended and not ready. */
    if (thread->tx_thread_delayed_suspend) {
        tracecore_task_suspend(ID(thread));
    } else {
        tracecore_task_ready(ID(thread));
    }
    if (state == TX_BYTE_MEMORY && (has_timed_out(thread) || thread->tx_thread_suspend_status == TX_SUCCESS)) {
        /* The kernel has stored the block where the thread asked for it. */
        uintptr_t block = has_timed_out(thread) ? 0 : ID(*(void **)thread->tx_thread_additional_suspend_info);
        tracecore_allocated_for(block, thread->tx_thread_suspend_info, ID(thread));
    } else if (has_timed_out(thread)) {
        tracecore_wait_timed_out_for(object, ID(thread));
    } else if (state == TX_MUTEX_SUSP && thread->tx_thread_suspend_status == TX_SUCCESS) {
        tracecore_mutex_lock_for(object, ID(thread));
    }
}

/* ---- Objects ---- */

static void get_mutex(const TX_MUTEX *mutex, ULONG wait)
{
    const TX_THREAD *owner = mutex->tx_mutex_owner, *caller = _tx_thread_current_ptr;
    if (caller == TX_NULL) {
        return;
    }
    if (mutex->tx_mutex_ownership_count == 0) {
        tracecore_mutex_lock(ID(mutex));
        return;
    }
    /* The caller is about to wait, and the owner inherits its priority. If the owner is not ready, the kernel raises
     * its priority without calling any hook, so record that here. */
    if (wait != TX_NO_WAIT && mutex->tx_mutex_inherit && owner != TX_NULL && owner->tx_thread_state != TX_READY &&
        caller->tx_thread_priority < owner->tx_thread_priority) {
        tell_priority(owner, owner->tx_thread_user_priority, caller->tx_thread_priority);
    }
}

/* Records a send to a queue, or a put to a semaphore or a pool, that holds `level` before the call. If `waiter` is
 * not null, the item goes straight to that thread, so its receive is recorded too. */
static void give(const void *object, ULONG level, const TX_THREAD *waiter)
{
    tracecore_queue_send(ID(object), (uint32_t)level + 1);
    if (waiter != TX_NULL) {
        tracecore_queue_receive_for(ID(object), (uint32_t)level, ID(waiter));
    }
}

static void take(const void *object, ULONG level)
{
    if (level > 0) {
        tracecore_queue_receive(ID(object), (uint32_t)level - 1);
    }
}

static void send(const TX_QUEUE *queue, ULONG wait)
{
    if (queue->tx_queue_available_storage > 0) {
        give(queue, queue->tx_queue_enqueued, queue->tx_queue_suspension_list);
    } else if (wait == TX_NO_WAIT) {
        tracecore_send_failed(ID(queue));
    }
}

static void receive(const TX_QUEUE *queue)
{
    take(queue, queue->tx_queue_enqueued);
    /* Any thread that waits on a queue that has items is a sender. The kernel moves the first sender's message into
     * the place that this receive frees. */
    if (queue->tx_queue_enqueued > 0 && queue->tx_queue_suspension_list != TX_NULL) {
        tracecore_queue_send_for(ID(queue), queue->tx_queue_enqueued, ID(queue->tx_queue_suspension_list));
    }
}

#ifdef TRACECORE_THREADX_TIMERS_
static VOID call_timer(ULONG parameter)
{
    TX_TIMER_INTERNAL *expired = _tx_timer_expired_timer_ptr;
    uintptr_t timer = ID(expired) - offsetof(TX_TIMER, tx_timer_internal);
    tracecore_timer_callback_begin(timer);
    expired->tracecore_function_(parameter);
    tracecore_timer_callback_end(timer);
}
#endif

static void make_timer(TX_TIMER *timer)
{
    introduce(timer, TRACECORE_TIMER, 0, timer->tx_timer_name);
#ifdef TRACECORE_THREADX_TIMERS_
    TX_TIMER_INTERNAL *internal = &timer->tx_timer_internal;
    if (internal->tx_timer_internal_timeout_function != TX_NULL) {
        internal->tracecore_function_ = internal->tx_timer_internal_timeout_function;
        internal->tx_timer_internal_timeout_function = call_timer;
    }
#endif
}

/* The kernel calls this for each TraceX event. `subject` is the event's first information field, usually the object.
 * `second`, `third` and `fourth` are the other three, whose meanings tx_trace.h lists for each event. */
void tracecore_threadx_event_(unsigned long event, void *subject, uintptr_t second, uintptr_t third, uintptr_t fourth)
{
    const TX_THREAD *thread = subject;
    const TX_MUTEX *mutex = subject;
    const TX_QUEUE *queue = subject;
    const TX_SEMAPHORE *semaphore = subject;
    const TX_BLOCK_POOL *blocks = subject;
    switch (event) {
    case TX_TRACE_THREAD_CREATE:
    case TX_TRACE_THREAD_RESET:
        start_thread(thread);
        /* ThreadX makes every thread suspended. One that starts by itself is resumed right after this hook. */
        tracecore_task_suspend(ID(thread));
        break;
    case TX_TRACE_THREAD_RESUME:
        resume(thread);
        break;
    case TX_TRACE_THREAD_SUSPEND:
        suspend(thread);
        break;
    case TX_TRACE_THREAD_TERMINATE:
        if (thread->tx_thread_state != TX_COMPLETED && thread->tx_thread_state != TX_TERMINATED) {
            end_thread(thread);
        }
        break;
    case TX_TRACE_THREAD_PRIORITY_CHANGE:
        tell_priority(thread, (UINT)second, thread->tx_thread_inherit_priority);
        break;

    case TX_TRACE_MUTEX_CREATE:
        introduce(mutex, TRACECORE_MUTEX, 0, mutex->tx_mutex_name);
        break;
    case TX_TRACE_MUTEX_GET:
        get_mutex(mutex, (ULONG)second);
        break;
    case TX_TRACE_MUTEX_PUT:
        if (mutex->tx_mutex_ownership_count == 1 && mutex->tx_mutex_owner == _tx_thread_current_ptr && mutex->tx_mutex_owner != TX_NULL) {
            tracecore_mutex_unlock(ID(mutex));
        }
        break;

    case TX_TRACE_QUEUE_CREATE:
        introduce(queue, TRACECORE_QUEUE, queue->tx_queue_capacity, queue->tx_queue_name);
        break;
    case TX_TRACE_QUEUE_SEND:
    case TX_TRACE_QUEUE_FRONT_SEND:
        send(queue, (ULONG)third);
        break;
    case TX_TRACE_QUEUE_RECEIVE:
        receive(queue);
        break;
    case TX_TRACE_QUEUE_FLUSH:
        tracecore_queue_reset(ID(queue));
        break;

    case TX_TRACE_SEMAPHORE_CREATE:
        introduce(semaphore, TRACECORE_SEMAPHORE, 0, semaphore->tx_semaphore_name);
        break;
    case TX_TRACE_SEMAPHORE_GET:
        take(semaphore, semaphore->tx_semaphore_count);
        break;
    case TX_TRACE_SEMAPHORE_PUT:
    case TX_TRACE_SEMAPHORE_CEILING_PUT:
        if (event == TX_TRACE_SEMAPHORE_PUT || semaphore->tx_semaphore_count < fourth) {
            give(semaphore, semaphore->tx_semaphore_count, semaphore->tx_semaphore_suspension_list);
        }
        break;

    /* A pool of blocks is a semaphore that counts the free ones. */
    case TX_TRACE_BLOCK_POOL_CREATE:
        introduce(blocks, TRACECORE_SEMAPHORE, blocks->tx_block_pool_total, blocks->tx_block_pool_name);
        break;
    case TX_TRACE_BLOCK_ALLOCATE:
        take(blocks, blocks->tx_block_pool_available);
        if (blocks->tx_block_pool_available == 0 && third == TX_NO_WAIT) {
            tracecore_allocated(0, blocks->tx_block_pool_block_size, 0);
        }
        break;
    case TX_TRACE_BLOCK_RELEASE:
        give(blocks, blocks->tx_block_pool_available, blocks->tx_block_pool_suspension_list);
        break;

    case TX_TRACE_BYTE_POOL_CREATE:
        if (((TX_BYTE_POOL *)subject)->tx_byte_pool_name != TX_NULL) {
            tracecore_name_object(ID(subject), ((TX_BYTE_POOL *)subject)->tx_byte_pool_name);
        }
        break;
    case TX_TRACE_BYTE_RELEASE:
        tracecore_freed(second);
        break;

    case TX_TRACE_EVENT_FLAGS_CREATE:
        introduce(subject, TRACECORE_EVENT_GROUP, 0, ((TX_EVENT_FLAGS_GROUP *)subject)->tx_event_flags_group_name);
        break;
    case TX_TRACE_EVENT_FLAGS_SET:
        if (third == TX_OR) {
            tracecore_object_signalled(ID(subject));
        }
        break;
    case TX_TRACE_TIMER_CREATE:
        make_timer(subject);
        break;

    case TX_TRACE_BLOCK_POOL_DELETE:
    case TX_TRACE_BYTE_POOL_DELETE:
    case TX_TRACE_EVENT_FLAGS_DELETE:
    case TX_TRACE_MUTEX_DELETE:
    case TX_TRACE_QUEUE_DELETE:
    case TX_TRACE_SEMAPHORE_DELETE:
    case TX_TRACE_TIMER_DELETE:
        tracecore_object_deleted(ID(subject));
        break;
    default:
        break;
    }
}

/* ---- What the port's assembly calls ---- */

VOID _tx_execution_initialize(VOID);
VOID _tx_execution_thread_enter(VOID);
VOID _tx_execution_thread_exit(VOID);
VOID _tx_execution_isr_enter(VOID);
VOID _tx_execution_isr_exit(VOID);

VOID _tx_execution_initialize(VOID)
{
}

VOID _tx_execution_thread_enter(VOID)
{
    tracecore_task_switch(ID(_tx_thread_current_ptr));
}

VOID _tx_execution_thread_exit(VOID)
{
    if (_tx_thread_execute_ptr == TX_NULL) {
        tracecore_task_switch(SCHEDULER);
        tracecore_idle_begin();
    }
}

/* These two record nothing on a Cortex-M. Few handlers call them there, and tracecore_trace_all_interrupts traces
 * every handler, by name. */
VOID _tx_execution_isr_enter(VOID)
{
#if !defined(__ARM_ARCH_PROFILE) || __ARM_ARCH_PROFILE != 'M'
    tracecore_interrupt_enter(0);
#endif
}

VOID _tx_execution_isr_exit(VOID)
{
#if !defined(__ARM_ARCH_PROFILE) || __ARM_ARCH_PROFILE != 'M'
    tracecore_interrupt_exit();
#endif
}

#endif
