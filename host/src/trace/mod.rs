//! The vocabulary that all stages share. Every kind of input becomes these types.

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
