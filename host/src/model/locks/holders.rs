//! Who has each lock, and who feeds and empties each queue: all that tells whom a blocked task waits for.
//!
//! A semaphore has no owner. It is treated as a lock if it only ever goes between 0 and 1, and is
//! only ever given back by the task that took it.

use crate::model::contexts::{ContextId, Contexts, Key};
use crate::trace::event::{ObjectKind, Reason};
use crate::trace::objects::Place;
use rustc_hash::FxHashMap;

/// Who has sent to an object, or who has received from it: nobody yet, always the same context, or several.
#[derive(Clone, Copy, Default, PartialEq)]
enum Party {
    #[default]
    Nobody,
    One(ContextId),
    Several,
}

impl Party {
    fn join(&mut self, context: ContextId) {
        let is_alone = [Self::Nobody, Self::One(context)].contains(self);
        *self = if is_alone { Self::One(context) } else { Self::Several };
    }

    fn only(self) -> Option<ContextId> {
        match self {
            Self::One(context) => Some(context),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    NotYetKnown,
    Lock,
    Other,
}

/// How a queue or a semaphore has been used.
#[derive(Clone, Copy, Default)]
struct Usage {
    role: Role,
    /// Who took its only item, if nobody has put one back since.
    taker: Option<ContextId>,
    sender: Party,
    receiver: Party,
}

/// The context without which a wait cannot end.
#[derive(Clone, Copy)]
pub(crate) struct Blocker {
    pub(crate) context: ContextId,
    /// Whether `context` holds the object as a lock. If not, it is only the likely one to end the wait, and another
    /// context could end it too.
    pub(crate) holds_lock: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Holders {
    /// Who last took each mutex.
    lockers: FxHashMap<Place, Key>,
    /// Who was last woken from a wait for each mutex. Some kernels hand the mutex over at that moment.
    heirs: FxHashMap<Place, ContextId>,
    usage: FxHashMap<Place, Usage>,
}

impl Holders {
    pub(in crate::model) fn note_lock(&mut self, mutex: Place, locker: Key) {
        self.lockers.insert(mutex, locker);
        if !self.heirs.is_empty() {
            self.heirs.remove(&mutex);
        }
    }

    pub(in crate::model) fn note_heir(
        &mut self,
        mutex: Place,
        heir: ContextId,
        contexts: &Contexts,
    ) {
        if self.of_mutex(mutex, contexts).is_none() {
            self.heirs.insert(mutex, heir);
        }
    }

    pub(in crate::model) fn note_send(
        &mut self,
        queue: Place,
        sender: ContextId,
        level: Option<u32>,
        contexts: &Contexts,
    ) {
        let usage = self.usage.entry(queue).or_default();
        usage.sender.join(sender);
        usage.role = match usage.taker.take() {
            _ if usage.role == Role::Other || level.is_none_or(|level| level > 1) => Role::Other,
            Some(taker) if taker == sender || contexts.successor(taker) == sender => Role::Lock,
            Some(_) => Role::Other,
            None => usage.role,
        };
    }

    pub(in crate::model) fn note_receive(
        &mut self,
        queue: Place,
        receiver: ContextId,
        level: Option<u32>,
    ) {
        let usage = self.usage.entry(queue).or_default();
        usage.receiver.join(receiver);
        usage.taker = Some(receiver);
        if level != Some(0) {
            usage.role = Role::Other;
        }
    }

    /// Forgets who has each semaphore of `device`. Sends and receives are going unrecorded, so that may change
    /// unseen.
    pub(in crate::model) fn forget_takers(&mut self, device: u32) {
        let own = self.usage.iter_mut().filter(|(place, _)| place.0 == device);
        own.for_each(|(_, usage)| usage.taker = None);
    }

    /// Forgets who last took each mutex of `device`, and returns those contexts, sorted by the mutex's id.
    pub(in crate::model) fn take_lockers(&mut self, device: u32) -> Vec<Key> {
        let mut taken: Vec<_> = self.lockers.extract_if(|mutex, _| mutex.0 == device).collect();
        taken.sort_unstable_by_key(|(mutex, _)| *mutex);
        taken.into_iter().map(|(_, locker)| locker).collect()
    }

    /// Forgets `object`: it was deleted (`None`), or an object of `kind` now has its id.
    pub(in crate::model) fn replace(&mut self, object: Place, kind: Option<ObjectKind>) {
        self.lockers.remove(&object);
        self.heirs.remove(&object);
        self.usage.remove(&object);
        if matches!(kind, Some(ObjectKind::Queue | ObjectKind::StreamBuffer)) {
            self.usage.insert(object, Usage { role: Role::Other, ..Usage::default() });
        }
    }

    pub(crate) fn of_mutex(&self, mutex: Place, contexts: &Contexts) -> Option<ContextId> {
        let holder = contexts.get(*self.lockers.get(&mutex)?)?;
        contexts[holder].state.holds(mutex.1).then_some(holder)
    }

    /// As `of_mutex`, or else the task that has been woken to take it, and has not yet run.
    pub(crate) fn of_mutex_or_heir(&self, mutex: Place, contexts: &Contexts) -> Option<ContextId> {
        let heir = || self.heirs.get(&mutex).copied().filter(|&id| contexts[id].state.is_ready());
        self.of_mutex(mutex, contexts).or_else(heir)
    }

    /// Who has taken a semaphore that is a lock, or may yet turn out to be one.
    pub(crate) fn of_semaphore(&self, semaphore: Place, contexts: &Contexts) -> Option<ContextId> {
        let usage = self.usage.get(&semaphore).filter(|usage| usage.role != Role::Other)?;
        Some(contexts.successor(usage.taker?))
    }

    /// Whether a queue or a semaphore has so far been used only as a lock would be. Unlike `is_lock`, this asks for
    /// no proof that it is one.
    pub(crate) fn may_be_lock(&self, semaphore: Place) -> bool {
        self.usage.get(&semaphore).is_some_and(|usage| usage.role != Role::Other)
    }

    pub(crate) fn is_lock(&self, semaphore: Place) -> bool {
        self.usage.get(&semaphore).is_some_and(|usage| usage.role == Role::Lock)
    }

    /// Whom `waiter` waits for.
    pub(in crate::model) fn blocker(
        &self,
        waiter: ContextId,
        (reason, object): (Reason, Place),
        contexts: &Contexts,
    ) -> Option<Blocker> {
        let usual = |party: Party| Some(Blocker { context: party.only()?, holds_lock: false });
        match reason {
            Reason::Mutex => {
                Some(Blocker { context: self.of_mutex(object, contexts)?, holds_lock: true })
            }
            Reason::Send => usual(self.usage.get(&object)?.receiver),
            Reason::Receive => match *self.usage.get(&object)? {
                Usage { role: Role::Lock, taker, .. } => {
                    Some(Blocker { context: contexts.successor(taker?), holds_lock: true })
                }
                // A task that waits for what it last took itself is only waiting for the next signal.
                Usage { role: Role::NotYetKnown, taker: Some(taker), .. } if taker != waiter => {
                    Some(Blocker { context: taker, holds_lock: false })
                }
                Usage { sender, .. } => usual(sender).filter(|own| own.context != waiter),
            },
            _ => None,
        }
    }
}
