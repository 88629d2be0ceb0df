//! Types that keep the hidden parts of [`Clock`](super::Clock) to this crate.

use core::marker::PhantomData;

/// What a hidden method takes, so that an application can neither call nor replace it.
#[derive(Clone, Copy)]
pub struct Internal;

/// Proof that `C` has the layout of a [`Timer`](super::Timer), and reads as it does.
pub struct IsTimer<C: ?Sized>(PhantomData<fn(&C) -> &C>);

impl<C> IsTimer<C> {
    pub(super) const YES: Option<Self> = Some(Self(PhantomData));
}
