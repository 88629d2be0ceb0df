/* Calls the hooks in the order in which ThreadX 6.4.2 was seen to, with its objects as they are at each. */
#include "board.h"
#include "tx_api.h"

#define HOOK(event, subject, second, third, fourth) TX_TRACE_IN_LINE_INSERT(TX_TRACE_##event, subject, second, third, fourth, 0)

VOID _tx_execution_thread_enter(VOID);
VOID _tx_execution_thread_exit(VOID);

TX_THREAD *_tx_thread_current_ptr, *_tx_thread_execute_ptr, _tx_timer_thread;
TX_TIMER_INTERNAL *_tx_timer_expired_timer_ptr;
static TX_THREAD urgent, middle, lowly;

static void resume(TX_THREAD *thread, UINT status)
{
    thread->tx_thread_suspend_status = status;
    HOOK(THREAD_RESUME, thread, 0, 0, 0);
    thread->tx_thread_state = TX_READY;
}

/* Its stack is 256 bytes, of which 64 have been used. */
static void create(TX_THREAD *thread, const char *name, UINT priority, uint32_t stack[64])
{
    for (int word = 0; word < 48; word++) {
        stack[word] = TX_STACK_FILL;
    }
    *thread = (TX_THREAD){name, priority, priority, TX_MAX_PRIORITIES, TX_SUSPENDED, .tx_thread_stack_start = stack,
                          .tx_thread_stack_end = (char *)stack + 255};
    HOOK(THREAD_CREATE, thread, 0, 0, 0);
    resume(thread, TX_SUCCESS);
}

static void switch_to(TX_THREAD *next)
{
    _tx_thread_execute_ptr = next;
    _tx_execution_thread_exit();
    _tx_thread_current_ptr = next;
    if (next != TX_NULL) {
        _tx_execution_thread_enter();
    }
}

static void block(UINT state, void *object, TX_THREAD *next)
{
    _tx_thread_current_ptr->tx_thread_state = state;
    _tx_thread_current_ptr->tx_thread_suspend_control_block = object;
    HOOK(THREAD_SUSPEND, _tx_thread_current_ptr, 0, 0, 0);
    switch_to(next);
}

/* `middle` keeps the holder from running for 2 ms. The holder then runs on for 1 ms after it has handed the mutex over. */
static void hand_a_mutex_over(void)
{
    static TX_MUTEX bus = {.tx_mutex_name = "bus"};
    HOOK(MUTEX_CREATE, &bus, 0, 0, 0);
    switch_to(&lowly);
    HOOK(MUTEX_GET, &bus, TX_WAIT_FOREVER, 0, 0);
    bus.tx_mutex_owner = &lowly;
    bus.tx_mutex_ownership_count = 1;
    switch_to(&urgent);
    HOOK(MUTEX_GET, &bus, TX_WAIT_FOREVER, 0, 0);
    block(TX_MUTEX_SUSP, &bus, &middle);
    board_spend(2000);
    switch_to(&lowly);
    HOOK(MUTEX_PUT, &bus, 0, 0, 0);
    bus.tx_mutex_owner = &urgent;
    resume(&urgent, TX_SUCCESS);
    board_spend(1000);
    switch_to(&urgent);
    HOOK(MUTEX_PUT, &bus, 0, 0, 0);
    HOOK(MUTEX_DELETE, &bus, 0, 0, 0);
}

/* It has one place. The third send is completed by the receiver, and the last receive times out. */
static void fill_a_queue(void)
{
    static TX_QUEUE inbox = {"inbox", .tx_queue_capacity = 1, .tx_queue_available_storage = 1};
    HOOK(QUEUE_CREATE, &inbox, 0, 0, 0);
    HOOK(QUEUE_SEND, &inbox, 0, TX_WAIT_FOREVER, 0);
    inbox.tx_queue_enqueued = 1;
    inbox.tx_queue_available_storage = 0;
    HOOK(QUEUE_SEND, &inbox, 0, TX_NO_WAIT, 0);
    HOOK(QUEUE_FRONT_SEND, &inbox, 0, TX_WAIT_FOREVER, 0);
    inbox.tx_queue_suspension_list = &urgent;
    block(TX_QUEUE_SUSP, &inbox, &middle);
    HOOK(QUEUE_RECEIVE, &inbox, 0, 0, 0);
    inbox.tx_queue_suspension_list = TX_NULL;
    resume(&urgent, TX_SUCCESS);
    switch_to(&urgent);
    HOOK(QUEUE_RECEIVE, &inbox, 0, 0, 0);
    inbox.tx_queue_enqueued = 0;
    HOOK(QUEUE_RECEIVE, &inbox, 0, 0, 0);
    block(TX_QUEUE_SUSP, &inbox, &middle);
    resume(&urgent, TX_QUEUE_EMPTY);
    switch_to(&urgent);
}

static TX_SEMAPHORE ready = {.tx_semaphore_name = "ready"};

static VOID blink(ULONG microseconds)
{
    static TX_EVENT_FLAGS_GROUP flags = {"flags"};
    board_spend(microseconds);
    HOOK(EVENT_FLAGS_CREATE, &flags, 0, 0, 0);
    HOOK(EVENT_FLAGS_SET, &flags, 1, TX_OR, 0);
    HOOK(EVENT_FLAGS_SET, &flags, 0, TX_AND, 0);
    HOOK(SEMAPHORE_PUT, &ready, 0, 0, 0);
    resume(&urgent, TX_SUCCESS);
}

/* The core idles for 5 ms. Then a timer gives the semaphore straight to the thread that waits for it. */
static void wait_for_a_timer(void)
{
    static TX_TIMER timer = {"blink", {.tx_timer_internal_timeout_function = blink}};
    HOOK(SEMAPHORE_CREATE, &ready, 0, 0, 0);
    HOOK(TIMER_CREATE, &timer, 0, 0, 0);
    HOOK(SEMAPHORE_GET, &ready, 0, 0, 0);
    ready.tx_semaphore_suspension_list = &urgent;
    block(TX_SEMAPHORE_SUSP, &ready, &middle);
    block(TX_SLEEP, TX_NULL, &lowly);
    block(TX_COMPLETED, TX_NULL, TX_NULL);
    board_spend(5000);
    resume(&middle, TX_SUCCESS);
    switch_to(&middle);
    _tx_timer_expired_timer_ptr = &timer.tx_timer_internal;
    timer.tx_timer_internal.tx_timer_internal_timeout_function(300);
    switch_to(&urgent);
}

static void use_the_pools(void)
{
    static TX_BLOCK_POOL frames = {"frames", .tx_block_pool_total = 2, .tx_block_pool_available = 2};
    HOOK(BLOCK_POOL_CREATE, &frames, 0, 0, 0);
    HOOK(BLOCK_ALLOCATE, &frames, 0, 0, 0);
    frames.tx_block_pool_available = 1;
    HOOK(BLOCK_RELEASE, &frames, 0, 0, 0);

    /* The kernel's own variables have these names. */
    static char memory[200];
    TX_THREAD *thread_ptr = &urgent;
    TX_BYTE_POOL pool = {"bytes", thread_ptr}, *pool_ptr = &pool;
    ULONG memory_size = 100, wait_option = TX_NO_WAIT;
    HOOK(BYTE_POOL_CREATE, &pool, 0, 0, 0);
    char *work_ptr = memory;
    TX_BYTE_ALLOCATE_EXTENSION

    /* `urgent` waits twice for 40 bytes. Its time runs out, and then `middle` frees enough. */
    urgent.tx_thread_suspend_info = 40;
    urgent.tx_thread_additional_suspend_info = &work_ptr;
    block(TX_BYTE_MEMORY, &pool, &middle);
    resume(&urgent, TX_NO_MEMORY);
    switch_to(&urgent);
    block(TX_BYTE_MEMORY, &pool, &middle);
    HOOK(BYTE_RELEASE, &pool, memory, 0, 0);
    resume(&urgent, TX_SUCCESS);
}

int main(void)
{
    static uint32_t stacks[3][64];
    tracecore_start(BOARD_HZ);
    create(&urgent, "urgent", 1, stacks[0]);
    create(&middle, "middle", 5, stacks[1]);
    create(&lowly, "lowly", 9, stacks[2]);
    hand_a_mutex_over();
    fill_a_queue();
    wait_for_a_timer();
    use_the_pools();
    tracecore_flush(uart_write, NULL);
    return 0;
}
