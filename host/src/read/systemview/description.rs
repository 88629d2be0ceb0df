//! A kernel's description file, such as `SYSVIEW_FreeRTOS.txt`, which names its calls.
//!
//! A line is `49 xQueueGenericReceive xQueue=%I xTicksToWait=%u | Returns %u`. Lines of other shapes describe types and states.

use rustc_hash::FxHashMap;

#[derive(Debug)]
pub(super) struct Call {
    pub(super) name: String,
    /// The name of each argument. A name is empty if the file gives only a format for that argument.
    pub(super) labels: Vec<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Description {
    pub(super) calls: FxHashMap<u32, Call>,
}

impl Description {
    /// `None` if it names no call.
    pub(crate) fn parse(contents: &[u8]) -> Option<Self> {
        let text = encoding_rs::UTF_8.decode(contents).0;
        let calls: FxHashMap<_, _> = text.split(['\n', '\r']).filter_map(call).collect();
        (!calls.is_empty()).then_some(Self { calls })
    }
}

fn call(line: &str) -> Option<(u32, Call)> {
    let mut words = line.split_whitespace();
    let (id, name) = (words.next()?.parse().ok()?, words.next()?);
    let arguments = line.split_once(name)?.1.split('|').next()?;
    let mut labels: Vec<_> = arguments.split('%').map(label).collect();
    // Each label is the text before a `%`, so the text after the last `%` is no label.
    labels.pop();
    Some((id, Call { name: name.into(), labels }))
}

/// The argument's name at the end of `text`, which is what comes before a format, such as `xQueue=` or `pTimer = `.
fn label(text: &str) -> String {
    let before = text.trim_end().strip_suffix('=').unwrap_or_default().trim_end();
    before
        .rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .next()
        .unwrap_or_default()
        .into()
}
