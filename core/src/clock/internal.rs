//! Types that keep the hidden parts of [`Clock`](super::Clock) to this crate.

use core::marker::PhantomData;

/// What a hidden method takes, so that an application can neither call nor replace it.
#[derive(Clone, Copy)]
pub struct Internal;

/// Proof that `C` begins with a [`Timer`](super::Timer), and reads as that does.
pub struct IsTimer<C: ?Sized> {
    #[cfg_attr(
        not(all(cortex_m_mainline, not(masking))),
        expect(dead_code, reason = "only assembly asks")
    )]
    pub(crate) is_paired: bool,
    clock: PhantomData<fn(&C) -> &C>,
}

impl<C> IsTimer<C> {
    pub(super) const YES: Option<Self> = Some(Self { is_paired: false, clock: PhantomData });
    pub(super) const PAIRED: Option<Self> = Some(Self { is_paired: true, clock: PhantomData });
}
