//! A table of rows of one kind. Each row has a *place*, its sequence number among the rows of all tables in the
//! batch, so that several tables can be read in the order in which their rows were made.

#[derive(Clone)]
pub(crate) struct Table<T>(Vec<(u32, T)>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Table<T> {
    #[inline(always)]
    pub(in crate::model) fn push(&mut self, place: u32, row: T) {
        self.0.push((place, row));
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    pub(crate) fn retain(&mut self, is_kept: impl Fn(&T) -> bool) {
        self.0.retain(|(_, row)| is_kept(row));
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.0.iter().map(|(_, row)| row)
    }

    pub(crate) fn placed(&self) -> &[(u32, T)] {
        &self.0
    }

    /// Puts each row at its place in `all`.
    pub(super) fn scatter<'a, R>(&'a self, all: &mut [Option<R>], wrap: impl Fn(&'a T) -> R) {
        self.0.iter().for_each(|(place, row)| all[*place as usize] = Some(wrap(row)));
    }
}

pub(crate) enum Either<A, B> {
    First(A),
    Second(B),
}

/// The rows of `first`, which come with their places, and those of `second`, in the order in which they were made.
#[inline]
pub(crate) fn interleave<A, B>(
    first: impl Iterator<Item = (u32, A)>,
    second: &Table<B>,
    mut take: impl FnMut(Either<A, &B>),
) {
    let mut later = second.placed();
    for (place, row) in first {
        while let [(other, earlier), rest @ ..] = later
            && *other < place
        {
            take(Either::Second(earlier));
            later = rest;
        }
        take(Either::First(row));
    }
    later.iter().for_each(|(_, row)| take(Either::Second(row)));
}
