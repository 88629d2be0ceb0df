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
    tracecore_start(BOARD_HZ);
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
    TRACECORE_ENABLE_DOMAIN(net, false);
    TRACECORE_INSTANT("disabled");
    return tracecore_flush(uart_write, nullptr) ? 0 : 1;
}
