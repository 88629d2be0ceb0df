use super::Figure;
use crate::tracehost::Tracehost;
use anyhow::Result;

pub(super) fn measure(_: &Tracehost) -> Result<Vec<Figure>> {
    Ok(Vec::new())
}
