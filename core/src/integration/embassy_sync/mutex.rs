//! A mutex whose use is traced.

use super::id_of;
use super::waits::{Reason, wait_for};
use crate::rtos;
use core::fmt;
use core::ops::{Deref, DerefMut};
use core::pin::pin;
use embassy_sync::blocking_mutex::raw::RawMutex;
use embassy_sync::mutex;
pub use embassy_sync::mutex::TryLockError;

/// As [embassy-sync's `Mutex`](mutex::Mutex), and it records each lock and unlock.
#[repr(transparent)]
pub struct Mutex<M: RawMutex, T: ?Sized>(mutex::Mutex<M, T>);

#[allow(missing_docs, reason = "each is as in embassy-sync")]
impl<M: RawMutex, T> Mutex<M, T> {
    pub const fn new(value: T) -> Self {
        Self(mutex::Mutex::new(value))
    }

    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}

#[allow(missing_docs, clippy::missing_errors_doc, reason = "each is as in embassy-sync")]
impl<M: RawMutex, T: ?Sized> Mutex<M, T> {
    pub fn lock(&self) -> impl Future<Output = MutexGuard<'_, M, T>> + Unpin {
        wait_for(Reason::Mutex, id_of(self), |context| {
            pin!(self.0.lock()).poll(context).map(|inner| self.guard(inner))
        })
    }

    pub fn try_lock(&self) -> Result<MutexGuard<'_, M, T>, TryLockError> {
        self.0.try_lock().map(|inner| self.guard(inner))
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }

    fn guard<'a>(&self, inner: mutex::MutexGuard<'a, M, T>) -> MutexGuard<'a, M, T> {
        rtos::mutex_lock(id_of(self) as u64);
        MutexGuard { hold: Hold(id_of(self)), inner }
    }
}

impl<M: RawMutex, T> From<T> for Mutex<M, T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<M: RawMutex, T: Default> Default for Mutex<M, T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<M: RawMutex, T: ?Sized + fmt::Debug> fmt::Debug for Mutex<M, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Records the unlock when it is dropped. It must be a guard's first field, so that it is dropped before the real
/// guard. Otherwise the next holder's lock could be recorded before this unlock.
struct Hold(usize);

impl Drop for Hold {
    fn drop(&mut self) {
        rtos::mutex_unlock(self.0 as u64);
    }
}

macro_rules! guards {
    ($($guard:ident),*) => {$(
        /// As the guard that it wraps.
        #[must_use = "the mutex is given back when this is dropped"]
        pub struct $guard<'a, M: RawMutex, T: ?Sized> {
            hold: Hold,
            inner: mutex::$guard<'a, M, T>,
        }

        impl<'a, M: RawMutex, T: ?Sized> $guard<'a, M, T> {
            /// A guard of a part of the value.
            pub fn map<U: ?Sized>(this: Self, part: impl FnOnce(&mut T) -> &mut U) -> MappedMutexGuard<'a, M, U> {
                MappedMutexGuard { hold: this.hold, inner: mutex::$guard::map(this.inner, part) }
            }
        }

        impl<M: RawMutex, T: ?Sized> Deref for $guard<'_, M, T> {
            type Target = T;

            fn deref(&self) -> &T {
                &self.inner
            }
        }

        impl<M: RawMutex, T: ?Sized> DerefMut for $guard<'_, M, T> {
            fn deref_mut(&mut self) -> &mut T {
                &mut self.inner
            }
        }

        impl<M: RawMutex, T: ?Sized + fmt::Debug> fmt::Debug for $guard<'_, M, T> {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                self.inner.fmt(formatter)
            }
        }

        impl<M: RawMutex, T: ?Sized + fmt::Display> fmt::Display for $guard<'_, M, T> {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                self.inner.fmt(formatter)
            }
        }
    )*};
}

guards!(MutexGuard, MappedMutexGuard);
