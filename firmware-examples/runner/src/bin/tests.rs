//! Tests for `tracehost run`, of which two fail.
#![no_std]
#![no_main]

tracecore::recorder! { clock: mps2::CLOCK, bytes: 4096 }

// An application would have the panic handler of `embedded-test`, which does the same as the board's.
#[embedded_test::tests]
mod tests {
    use core::hint::black_box;

    #[init]
    fn init() {
        mps2::start_clock();
        tracecore::start();
    }

    #[test]
    fn passes() {
        tracecore::instant!("passing");
    }

    #[test]
    fn fails() {
        let _span = tracecore::span!("adding");
        assert_eq!(black_box(1) + 1, 3);
    }

    #[test]
    #[should_panic]
    fn panics() {
        assert!(black_box(false));
    }

    #[test]
    #[timeout(1)]
    fn hangs() {
        let _span = tracecore::span!("waiting");
        loop {
            cortex_m::asm::wfi();
        }
    }

    #[test]
    #[ignore]
    fn is_ignored() {}
}
