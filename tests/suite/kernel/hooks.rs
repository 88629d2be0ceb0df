//! The simulated kernel's calls to the real recorder. A port may lack one of them.

use tracecore::Span;
use tracecore::span;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Hook {
    InterruptEnter,
    InterruptExit,
    IdleBegin,
    IdleEnd,
    Switch,
    Ready,
    Wait,
    End,
}

pub(super) const ALL: [Hook; 8] = {
    use Hook::*;
    [InterruptEnter, InterruptExit, IdleBegin, IdleEnd, Switch, Ready, Wait, End]
};

/// Each core has two of its own, for where tasks are pinned.
pub(super) const SPANS: [&str; 8] =
    ["read", "write", "open", "close", "stat", "seek", "pipe", "exit"];

pub(super) fn begin_span(index: usize) -> Span {
    match index {
        0 => span!("read"),
        1 => span!("write", length = 64),
        2 => span!("open"),
        3 => span!("close"),
        4 => span!("stat"),
        5 => span!("seek"),
        6 => span!("pipe"),
        _ => span!("exit"),
    }
}
