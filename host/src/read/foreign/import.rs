//! The reader for a format whose events must be sorted. It feeds the whole input to a `Parser`, and gives no event
//! until the input has ended.

use super::gathered::Gathered;
use super::replay::Replay;
use crate::error::{Result, fail};
use crate::read::Reader;
use crate::trace::catalog::Catalog;
use crate::trace::event::Event;

pub(super) trait Parser {
    fn feed(&mut self, bytes: &[u8], gathered: &mut Gathered, catalog: &mut Catalog) -> Result<()>;
    fn finish(&mut self, gathered: &mut Gathered, catalog: &mut Catalog) -> Result<()>;
}

pub(super) struct Import<P> {
    parser: P,
    device: Option<u32>,
    gathered: Gathered,
    replay: Option<Replay>,
}

impl<P> Import<P> {
    pub(super) fn new(parser: P, device: Option<u32>) -> Self {
        Self { parser, device, gathered: Gathered::default(), replay: None }
    }
}

impl<P: Parser> Reader for Import<P> {
    fn feed(&mut self, bytes: &[u8], catalog: &mut Catalog) -> Result<()> {
        self.parser.feed(bytes, &mut self.gathered, catalog)
    }

    fn end(&mut self, catalog: &mut Catalog) -> Result<()> {
        self.parser.finish(&mut self.gathered, catalog)?;
        let gathered = std::mem::take(&mut self.gathered);
        if gathered.sorter.is_empty() {
            fail!(
                "this {} holds no event that can be read. Check how it was made",
                gathered.format
            );
        }
        self.replay = Some(Replay::new(gathered, self.device, catalog)?);
        Ok(())
    }

    fn step(&mut self, catalog: &mut Catalog, events: &mut Vec<Event>) -> Result<bool> {
        self.replay.as_mut().map_or(Ok(false), |replay| replay.step(catalog, events))
    }
}
