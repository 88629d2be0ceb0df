// What C++ can record, from where GCC makes that hard. It runs in QEMU, on the C examples' board.
#define TRACECORE_DOMAIN net
#include "tracecore.h"

extern "C" {
#include "board.h"
}

inline void in_inline_function()
{
    TRACECORE_SCOPE("inline");
    board_spend(10);
}

template <int micros> void in_template()
{
    TRACECORE_SCOPE("template");
    board_spend(micros);
}

int main()
{
    const char *const calls[] = {"open", "read", "read"};
    const char *path = "/etc";
    const bool found = true;
    // UNALIGN_TRP, in CCR: from here on, an unaligned access is a fault.
    *reinterpret_cast<volatile uint32_t *>(0xE000ED14) |= 1u << 3;
    tracecore_start(BOARD_HZ);
    tracecore_name_task(0, "a name of odd size.");
    in_inline_function();
    in_template<10>();
    in_template<20>();
    for (const char *call : calls) {
        TRACECORE_SCOPE_NAMED(call);
    }
    const tracecore_value handler = tracecore_address(reinterpret_cast<uintptr_t>(&board_exit));
    TRACECORE_INSTANT_VALUES("request", path, found, handler, tracecore_flow_start(7));
    board_spend(50);
    TRACECORE_INSTANT_VALUES("reply", tracecore_flow_end(7));
    tracecore_enable_classes(TRACECORE_CLASS_SPINLOCKS | TRACECORE_CLASS_SAMPLES, false);
    tracecore_spin_lock(1);
    tracecore_sample(2);
    tracecore_enable(false);
    tracecore_mutex_lock(3);
    TRACECORE_INSTANT("while all is off");
    tracecore_enable(true);
    tracecore_queue_send(4, 1);
    TRACECORE_ENABLE_DOMAIN(net, false);
    TRACECORE_INSTANT("disabled");
    return tracecore_flush(uart_write, nullptr) ? 0 : 1;
}
