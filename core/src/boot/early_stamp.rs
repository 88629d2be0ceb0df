//! Reads the clock before there is a stack.

/// RISC-V assembly that reads a counter into a register, for `global_asm!`. It needs no stack and
/// no memory, so it can be a stage's first instruction.
///
/// `early_stamp!(time, "a2")` and `early_stamp!(mcycle, "a2")` read a CSR, and
/// `early_stamp!(mtime = "0x0200BFF8", "a2")` reads memory. On RV32, name a second register for
/// the high half, and a third for the macro to use: `early_stamp!(time, "a2", "a3", "t0")`.
#[macro_export]
macro_rules! early_stamp {
    (mtime = $address:literal, $register:literal) => {
        ::core::concat!("li ", $register, ", ", $address, "\nld ", $register, ", (", $register, ")")
    };
    (mtime = $address:literal, $low:literal, $high:literal, $spare:literal) => {
        ::core::concat!(
            "99: li ", $spare, ", ", $address, "\nlw ", $high, ", 4(", $spare, ")\nlw ", $low,
            ", (", $spare, ")\n", "lw ", $spare, ", 4(", $spare, ")\nbne ", $high, ", ", $spare,
            ", 99b"
        )
    };
    ($csr:ident, $register:literal) => {
        ::core::concat!("csrr ", $register, ", ", ::core::stringify!($csr))
    };
    ($csr:ident, $low:literal, $high:literal, $spare:literal) => {
        ::core::concat!(
            "99: csrr ",
            $high,
            ", ",
            ::core::stringify!($csr),
            "h\ncsrr ",
            $low,
            ", ",
            ::core::stringify!($csr),
            "\n",
            "csrr ",
            $spare,
            ", ",
            ::core::stringify!($csr),
            "h\nbne ",
            $high,
            ", ",
            $spare,
            ", 99b"
        )
    };
}
