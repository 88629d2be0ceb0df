//! Types that keep the hidden parts of [`Clock`](super::Clock) to this crate.

use core::marker::PhantomData;

/// An argument of each hidden method of `Clock`. It is not part of the API, so an application can neither call those
/// methods nor override them.
#[derive(Clone, Copy)]
pub struct Internal;

/// Proof that the first field of `C` is a [`Timer`](super::Timer), and that `C::read` returns that timer's count.
///
/// The Cortex-M assembly relies on this to find the count register. Only this folder can make such a proof, and it
/// names `C`, so another clock cannot borrow one.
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
