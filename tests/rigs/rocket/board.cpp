// A board for Rocket's RTL, as Verilator compiles it: RAM and three registers behind the core's two AXI4 ports.
//
// Usage: board IMAGE CYCLE_LIMIT CAPTURE
//
// IMAGE is loaded at the start of RAM, and run from there. The exit status is 0 only if the firmware
// ends the run itself, within the limit. The timer (a CLINT) is part of the RTL.
#include "VExampleRocketSystem.h"

#include <cstdint>
#include <cstring>
#include <deque>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

namespace {

constexpr uint64_t RAM = 0x80000000;
// OpenSBI copies the device tree to 34 MiB.
constexpr uint64_t RAM_BYTES = 64 << 20;
// Rocket's own ROM jumps here, with the hart's id in a0.
constexpr uint64_t BOOT = 0x10000000;
// A byte that is written here goes to CAPTURE.
constexpr uint64_t SERIAL = 0x10001000;
// A write prints a line with the number of cycles since power-on, and then the 64-bit word.
constexpr uint64_t MARKER = 0x10002000;
// A write ends the run.
constexpr uint64_t POWER_OFF = 0x10003000;

constexpr uint32_t BOOT_CODE[] = {
    0x00100293, // li   t0, 1
    0x01f29293, // slli t0, t0, 31   The start of RAM.
    0x001005b7, // lui  a1, 0x100
    0x005585b3, // add  a1, a1, t0   The device tree, if the image has one, is 1 MiB on.
    0x00028067, // jr   t0
    0x00000013, // nop
};

constexpr uint64_t RESET_CYCLES = 20;
// The cycles from a read's request to its first word.
constexpr uint64_t RAM_LATENCY = 20;
constexpr uint64_t DEVICE_LATENCY = 1;

// All that is outside the core. Each address is that of an aligned 64-bit word.
struct Board {
    std::vector<char> ram = std::vector<char>(RAM_BYTES);
    std::ofstream capture;
    uint64_t cycle = 0;
    bool is_on = true;

    uint64_t load(uint64_t address) const {
        uint64_t word = 0;
        if (address - RAM < RAM_BYTES) {
            std::memcpy(&word, &ram[address - RAM], sizeof word);
        } else if (address - BOOT < sizeof BOOT_CODE) {
            std::memcpy(&word, &BOOT_CODE[(address - BOOT) / 4], sizeof word);
        }
        return word;
    }

    // `strobes` has a bit for each byte of `word` that is written.
    void store(uint64_t address, uint64_t word, unsigned strobes) {
        if (address - RAM < RAM_BYTES) {
            for (unsigned byte = 0; byte < sizeof word; byte++) {
                if (strobes >> byte & 1) {
                    ram[address - RAM + byte] = static_cast<char>(word >> 8 * byte);
                }
            }
        } else if (address == SERIAL) {
            capture.put(static_cast<char>(word));
        } else if (address == MARKER) {
            std::cout << cycle << ' ' << word << '\n';
        } else if (address == POWER_OFF) {
            is_on = false;
        }
    }
};

// The channels of an AXI4 port, as references to the model's signals.
struct AddressChannel {
    CData &valid, &ready, &id, &length, &size;
    IData &address;
};
struct DataChannel {
    CData &valid, &ready, &last;
    QData &data;
};
struct Signals {
    AddressChannel read_address, write_address;
    DataChannel read, write;
    CData &read_id, &write_strobes, &reply_valid, &reply_ready, &reply_id;
};

// Verilator gives each signal a name of its own, so only a macro can gather those of a port.
#define ADDRESS_CHANNEL(c) {c##_valid, c##_ready, c##_bits_id, c##_bits_len, c##_bits_size, c##_bits_addr}
#define DATA_CHANNEL(c) {c##_valid, c##_ready, c##_bits_last, c##_bits_data}
#define SIGNALS(p)                                                                                   \
    Signals {                                                                                        \
        ADDRESS_CHANNEL(p##_ar), ADDRESS_CHANNEL(p##_aw), DATA_CHANNEL(p##_r), DATA_CHANNEL(p##_w), \
            p##_r_bits_id, p##_w_bits_strb, p##_b_valid, p##_b_ready, p##_b_bits_id                  \
    }

// Answers the requests on one port, in the order in which they came.
class Port {
  public:
    Port(Board &owner, const Signals &port, uint64_t read_latency)
        : board(owner), signals(port), latency(read_latency) {}

    // Sets the core's inputs for the next edge of the clock.
    void drive() {
        signals.read_address.ready = signals.write_address.ready = true;
        signals.write.ready = !writes.empty();
        signals.read.valid = !reads.empty() && reads.front().due <= board.cycle;
        if (signals.read.valid) {
            signals.read_id = reads.front().id;
            signals.read.data = board.load(reads.front().word());
            signals.read.last = reads.front().beats_left == 1;
        }
        signals.reply_valid = !replies.empty();
        if (signals.reply_valid) {
            signals.reply_id = replies.front();
        }
    }

    // Carries out each transfer that both sides are ready for at that edge.
    void transfer() {
        if (signals.read.valid && signals.read.ready && reads.front().advance()) {
            reads.pop_front();
        }
        if (signals.reply_valid && signals.reply_ready) {
            replies.pop_front();
        }
        if (signals.write.valid && signals.write.ready) {
            board.store(writes.front().word(), signals.write.data, signals.write_strobes);
            if (writes.front().advance()) {
                replies.push_back(writes.front().id);
                writes.pop_front();
            }
        }
        accept(signals.read_address, reads);
        accept(signals.write_address, writes);
    }

  private:
    struct Burst {
        uint64_t address, due;
        unsigned beats_left, beat_bytes;
        CData id;

        uint64_t word() const { return address & ~uint64_t{7}; }

        // Returns whether that was the last beat.
        bool advance() {
            address += beat_bytes;
            return --beats_left == 0;
        }
    };

    void accept(const AddressChannel &request, std::deque<Burst> &queue) const {
        if (request.valid) {
            queue.push_back(
                {request.address, board.cycle + latency, request.length + 1u, 1u << request.size, request.id});
        }
    }

    Board &board;
    Signals signals;
    uint64_t latency;
    std::deque<Burst> reads, writes;
    std::deque<CData> replies;
};

void set_clock(VExampleRocketSystem &core, bool level) {
    core.clock = core.debug_clock = core.debug_clockeddmi_dmiClock = level;
    core.eval();
}

void run(Board &board, uint64_t limit) {
    VExampleRocketSystem core;
    Port memory(board, SIGNALS(core.mem_axi4_0), RAM_LATENCY);
    Port devices(board, SIGNALS(core.mmio_axi4_0), DEVICE_LATENCY);
    for (; board.is_on && board.cycle < limit; board.cycle++) {
        const bool in_reset = board.cycle < RESET_CYCLES;
        core.reset = core.debug_reset = core.debug_clockeddmi_dmiReset = core.resetctrl_hartIsInReset_0 = in_reset;
        memory.drive();
        devices.drive();
        set_clock(core, false);
        // The core's outputs mean nothing until the reset is over.
        if (!in_reset) {
            memory.transfer();
            devices.transfer();
        }
        set_clock(core, true);
    }
}

int fail(const std::string &reason) {
    std::cerr << reason << '\n';
    return 1;
}

} // namespace

int main(int count, char **arguments) {
    if (count != 4) {
        return fail("usage: board IMAGE CYCLE_LIMIT CAPTURE");
    }
    // The RTL looks for options of its own, and stops if it was given no command line.
    Verilated::commandArgs(count, arguments);
    Board board;
    if (std::ifstream(arguments[1], std::ios::binary).read(board.ram.data(), RAM_BYTES).gcount() == 0) {
        return fail(std::string("cannot read ") + arguments[1]);
    }
    board.capture.open(arguments[3], std::ios::binary);
    run(board, std::stoull(arguments[2]));
    if (!board.capture.flush()) {
        return fail(std::string("cannot write ") + arguments[3]);
    }
    return board.is_on ? fail("the firmware was still running at cycle " + std::to_string(board.cycle)) : 0;
}
