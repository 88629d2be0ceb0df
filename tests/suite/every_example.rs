//! What holds for each example that we ship. Those that boot Linux are left to `tests/systems`.

use harness::every_example::assert_sound;
use xtask::examples;

#[test]
fn none_has_a_false_finding_and_the_page_has_the_terminals_rows_and_sentences() {
    for example in examples::ALL.iter().filter(|example| !example.boots_linux()) {
        assert_sound(example.name);
    }
}
