//! The types that all stages share: events, the catalog of names, warnings, limits and units.
//!
//! Every reader turns its format into these types, so later stages need not know which format the input had. All
//! stages import this module, so it must import none of them.

pub(crate) mod args;
pub(crate) mod awaits;
pub(crate) mod bytes;
pub(crate) mod catalog;
pub(crate) mod class;
pub(crate) mod code;
pub(crate) mod event;
pub(crate) mod facts;
pub(crate) mod limits;
pub(crate) mod objects;
pub(crate) mod remark;
pub(crate) mod subject;
pub(crate) mod text;
pub(crate) mod units;
pub(crate) mod warning;
