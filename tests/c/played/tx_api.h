/* The names that our hooks use of ThreadX, for a kernel that is only played. The values and the layouts are not ThreadX's. */
#include "tracecore_threadx.h"

typedef void VOID;
typedef unsigned UINT;
typedef unsigned long ULONG;

#define TX_NULL NULL
#define TX_NO_WAIT 0
#define TX_WAIT_FOREVER (~0UL)
#define TX_MAX_PRIORITIES 32
#define TX_STACK_FILL 0xEFEFEFEFUL

enum { TX_OR, TX_AND };
enum { TX_SUCCESS, TX_DELETED, TX_WAIT_ABORTED, TX_QUEUE_EMPTY, TX_NO_MEMORY };
enum { TX_READY, TX_COMPLETED, TX_TERMINATED, TX_SUSPENDED, TX_SLEEP, TX_QUEUE_SUSP, TX_SEMAPHORE_SUSP, TX_EVENT_FLAG,
       TX_BLOCK_MEMORY, TX_BYTE_MEMORY, TX_MUTEX_SUSP, TX_PRIORITY_CHANGE };
enum {
    TX_TRACE_THREAD_CREATE, TX_TRACE_THREAD_RESET, TX_TRACE_THREAD_RESUME, TX_TRACE_THREAD_SUSPEND, TX_TRACE_THREAD_TERMINATE, TX_TRACE_THREAD_PRIORITY_CHANGE,
    TX_TRACE_MUTEX_CREATE, TX_TRACE_MUTEX_GET, TX_TRACE_MUTEX_PUT, TX_TRACE_MUTEX_DELETE,
    TX_TRACE_QUEUE_CREATE, TX_TRACE_QUEUE_SEND, TX_TRACE_QUEUE_FRONT_SEND, TX_TRACE_QUEUE_RECEIVE, TX_TRACE_QUEUE_FLUSH, TX_TRACE_QUEUE_DELETE,
    TX_TRACE_SEMAPHORE_CREATE, TX_TRACE_SEMAPHORE_GET, TX_TRACE_SEMAPHORE_PUT, TX_TRACE_SEMAPHORE_CEILING_PUT, TX_TRACE_SEMAPHORE_DELETE,
    TX_TRACE_BLOCK_POOL_CREATE, TX_TRACE_BLOCK_ALLOCATE, TX_TRACE_BLOCK_RELEASE, TX_TRACE_BLOCK_POOL_DELETE,
    TX_TRACE_BYTE_POOL_CREATE, TX_TRACE_BYTE_RELEASE, TX_TRACE_BYTE_POOL_DELETE,
    TX_TRACE_EVENT_FLAGS_CREATE, TX_TRACE_EVENT_FLAGS_SET, TX_TRACE_EVENT_FLAGS_DELETE, TX_TRACE_TIMER_CREATE, TX_TRACE_TIMER_DELETE,
};

typedef struct {
    void *tx_timer_internal_list_head;
    VOID (*tx_timer_internal_timeout_function)(ULONG);
    TX_TIMER_INTERNAL_EXTENSION
} TX_TIMER_INTERNAL;

typedef struct {
    const char *tx_timer_name;
    TX_TIMER_INTERNAL tx_timer_internal;
} TX_TIMER;

typedef struct {
    const char *tx_thread_name;
    UINT tx_thread_user_priority, tx_thread_priority, tx_thread_inherit_priority;
    UINT tx_thread_state, tx_thread_suspend_status, tx_thread_delayed_suspend;
    void *tx_thread_stack_start, *tx_thread_stack_end, *tx_thread_suspend_control_block, *tx_thread_additional_suspend_info;
    ULONG tx_thread_suspend_info;
    TX_TIMER_INTERNAL tx_thread_timer;
} TX_THREAD;

typedef struct {
    const char *tx_mutex_name;
    UINT tx_mutex_inherit, tx_mutex_ownership_count;
    TX_THREAD *tx_mutex_owner;
} TX_MUTEX;

typedef struct {
    const char *tx_queue_name;
    UINT tx_queue_capacity, tx_queue_enqueued, tx_queue_available_storage;
    TX_THREAD *tx_queue_suspension_list;
} TX_QUEUE;

typedef struct {
    const char *tx_semaphore_name;
    ULONG tx_semaphore_count;
    TX_THREAD *tx_semaphore_suspension_list;
} TX_SEMAPHORE;

typedef struct {
    const char *tx_block_pool_name;
    UINT tx_block_pool_total, tx_block_pool_available, tx_block_pool_block_size;
    TX_THREAD *tx_block_pool_suspension_list;
} TX_BLOCK_POOL;

typedef struct {
    const char *tx_byte_pool_name;
    TX_THREAD *tx_byte_pool_owner;
} TX_BYTE_POOL;

typedef struct {
    const char *tx_event_flags_group_name;
} TX_EVENT_FLAGS_GROUP;

extern TX_THREAD *_tx_thread_current_ptr, *_tx_thread_execute_ptr, _tx_timer_thread;
extern TX_TIMER_INTERNAL *_tx_timer_expired_timer_ptr;
