//! Reads metadata, which is written in CTF's own language, TSDL.

use super::layout::{EventClass, Field, Integer, Layout, Length, Shape, StreamClass, place};
use crate::error::{Error, Result, fail};
use regex::Regex;
use rustc_hash::FxHashMap;

const MAX_NESTING: u32 = 16;
const MAX_FIELDS: usize = 1024;
const MAX_FIELDS_IN_ALL: usize = 1 << 18;
/// Matches a comment, or else a token in the capture group: a string, a word or number, or punctuation.
const TOKEN: &str = r#"(?s)/\*.*?\*/|//[^\n]*|("(?:[^"\\]|\\.)*"|\.\.\.|-?[0-9A-Za-z_][0-9A-Za-z_.]*|:=|[^ \t\r\n])"#;

/// A structure's fields, or one field with no name.
type Type = Vec<Field>;

/// What stands between a pair of braces.
#[derive(Default)]
struct Block<'a> {
    values: FxHashMap<&'a str, &'a str>,
    types: FxHashMap<&'a str, Type>,
}

struct Parser<'a> {
    /// The unread tokens, each with its offset in the text. They are in reverse order, so that `pop` gives the next.
    tokens: Vec<(usize, &'a str)>,
    position: usize,
    types: FxHashMap<String, Type>,
    nesting: u32,
    fields_made: usize,
}

pub(super) fn parse(text: &str) -> Result<Layout> {
    let pattern = Regex::new(TOKEN).expect("the pattern is right");
    let tokens = pattern.captures_iter(text).filter_map(|found| found.get(1));
    let mut tokens: Vec<_> = tokens.map(|token| (token.start(), token.as_str())).collect();
    tokens.reverse();
    let mut parser =
        Parser { tokens, position: 0, types: FxHashMap::default(), nesting: 0, fields_made: 0 };
    let line = |position| format!("line {}", text[..position].matches('\n').count() + 1);
    let layout = parser.layout().map_err(|error| error.about(line(parser.position)))?;
    if layout.events.is_empty() {
        fail!("it describes no event, or is cut short. Copy it again");
    }
    Ok(layout)
}

impl<'a> Parser<'a> {
    fn layout(&mut self) -> Result<Layout> {
        let mut layout = Layout::default();
        while let Some(word) = self.peek() {
            match word {
                "typealias" | "typedef" => self.alias()?,
                "struct" | "enum" | "variant" => _ = self.any_type()?,
                "trace" | "clock" | "stream" | "event" | "env" | "callsite" => {
                    self.next()?;
                    let block = self.block()?;
                    self.count_fields(add(word, block, &mut layout)?)?;
                }
                _ => return self.next().and_then(unexpected),
            }
            self.expect(";")?;
        }
        Ok(layout)
    }

    fn peek(&self) -> Option<&'a str> {
        self.tokens.last().map(|(_, token)| *token)
    }

    fn next(&mut self) -> Result<&'a str> {
        let Some((position, token)) = self.tokens.pop() else {
            fail!("the metadata is cut short. Copy it again")
        };
        self.position = position;
        Ok(token)
    }

    fn skips(&mut self, wanted: &str) -> bool {
        self.peek() == Some(wanted) && self.next().is_ok()
    }

    fn expect(&mut self, wanted: &str) -> Result<()> {
        self.next().and_then(|token| if token == wanted { Ok(()) } else { unexpected(token) })
    }

    /// Counts `count` more fields, and fails beyond the limits. A type is copied wherever it is used, so a short text
    /// could otherwise expand to enough fields to use up all memory.
    fn count_fields(&mut self, count: usize) -> Result<()> {
        self.fields_made += count;
        if count > MAX_FIELDS || self.fields_made > MAX_FIELDS_IN_ALL || self.nesting > MAX_NESTING
        {
            fail!(
                "it has more than 1,024 fields in an event, 262,144 in all, or 16 types inside each other. Check that it is a trace's metadata"
            );
        }
        Ok(())
    }

    fn alias(&mut self) -> Result<()> {
        self.next()?;
        let own = self.any_type()?;
        self.skips(":=");
        let mut words = Vec::new();
        while self.peek() != Some(";") {
            words.push(self.next()?);
        }
        if words.contains(&"[") {
            return refuse("a typedef of an array");
        }
        self.types.insert(words.join(" "), own);
        Ok(())
    }

    fn block(&mut self) -> Result<Block<'a>> {
        let mut block = Block::default();
        self.expect("{")?;
        while !self.skips("}") {
            if matches!(self.peek(), Some("typealias" | "typedef")) {
                self.alias()?;
            } else {
                match (self.next()?, self.next()?) {
                    (key, "=") => _ = block.values.insert(key, self.next()?.trim_matches('"')),
                    (key, ":=") => _ = block.types.insert(key, self.any_type()?),
                    (_, other) => return unexpected(other),
                }
            }
            self.expect(";")?;
        }
        Ok(block)
    }

    fn any_type(&mut self) -> Result<Type> {
        self.nesting += 1;
        self.count_fields(0)?;
        let alone = |alignment, shape| vec![Field { name: String::new(), alignment, shape }];
        let own = match self.next()? {
            "variant" => return refuse("a variant"),
            "integer" => {
                let block = self.block()?;
                let (alignment, integer) = integer(block.number("size")?.unwrap_or(0), &block)?;
                alone(alignment, Shape::Integer(integer))
            }
            "floating_point" => {
                let block = self.block()?;
                let bits = match (block.number("exp_dig")?, block.number("mant_dig")?) {
                    (Some(8), Some(24)) => 32,
                    (Some(11), Some(53)) => 64,
                    _ => return refuse("a float of an unusual size"),
                };
                integer(bits, &block).map(|(alignment, own)| alone(alignment, Shape::Float(own)))?
            }
            "string" => {
                (self.peek() == Some("{")).then(|| self.block()).transpose()?;
                alone(8, Shape::Text)
            }
            kind @ ("struct" | "enum") => self.compound(kind)?,
            first => self.named(first)?,
        };
        self.nesting -= 1;
        self.count_fields(own.len()).map(|()| own)
    }

    /// Looks up the type whose name begins with `first`. A name may have several words, as `unsigned long` has.
    fn named(&mut self, first: &str) -> Result<Type> {
        let mut name = first.to_owned();
        while let Some(longer) = self.peek().map(|word| format!("{name} {word}"))
            && ["char", "short", "int", "long"].iter().any(|word| self.peek() == Some(word))
        {
            name = self.next().map(|_| longer)?;
        }
        let Some(own) = self.types.get(&name) else {
            fail!("the type `{name}` is not declared. Check that the metadata is whole")
        };
        Ok(own.clone())
    }

    /// Parses a `struct` or an `enum`. An enum is read as its integer, and its labels are skipped.
    fn compound(&mut self, kind: &str) -> Result<Type> {
        let tag = if matches!(self.peek(), Some("{" | ":")) { "" } else { self.next()? };
        let name = format!("{kind} {tag}");
        let own = match (kind, self.peek()) {
            ("struct", Some("{")) => self.structure()?,
            ("enum", Some("{" | ":")) => {
                let number = if self.skips(":") { self.any_type()? } else { self.named("int")? };
                while self.next()? != "}" {}
                number
            }
            _ => return self.named(&name),
        };
        self.types.insert(name, own.clone());
        Ok(own)
    }

    fn structure(&mut self) -> Result<Type> {
        let mut fields = Vec::new();
        self.expect("{")?;
        while !self.skips("}") {
            let (own, name) = (self.any_type()?, self.next()?);
            let name = name.strip_prefix('_').unwrap_or(name);
            for mut field in self.arrays_of(own, &fields)? {
                field.name = if field.name.is_empty() {
                    name.into()
                } else {
                    format!("{name}.{}", field.name)
                };
                fields.push(field);
            }
            self.expect(";")?;
        }
        let mut alignment = fields.iter().map(|field| field.alignment).max().unwrap_or(1);
        if self.skips("align") {
            self.expect("(")?;
            alignment = alignment.max(self.next().and_then(number).and_then(checked_alignment)?);
            self.expect(")")?;
        }
        fields.iter_mut().take(1).for_each(|first| first.alignment = alignment);
        Ok(fields)
    }

    /// `own`, inside an array for each pair of brackets that follows.
    fn arrays_of(&mut self, mut own: Type, earlier: &[Field]) -> Result<Type> {
        let mut lengths = Vec::new();
        while self.skips("[") {
            let word = self.next()?;
            let field = place(earlier, word.strip_prefix('_').unwrap_or(word));
            lengths.push(match (number(word), field) {
                (Ok(count), _) => Length::Fixed(count),
                (_, Some(place)) => Length::Earlier(earlier.len() - place),
                _ => return refuse("an array whose length is outside its structure"),
            });
            self.expect("]")?;
        }
        if lengths.len() > MAX_NESTING as usize {
            return refuse("an array of more than 16 dimensions");
        }
        for length in lengths.into_iter().rev() {
            let Some(element) =
                own.pop().filter(|element| own.is_empty() && element.name.is_empty())
            else {
                return refuse("an array of structures");
            };
            let (name, alignment) = (String::new(), element.alignment);
            own.push(Field { name, alignment, shape: Shape::Array(Box::new(element), length) });
        }
        Ok(own)
    }
}

impl Block<'_> {
    fn number(&self, key: &str) -> Result<Option<u64>> {
        self.values.get(key).copied().map(number).transpose()
    }

    fn is_big_endian(&self) -> Option<bool> {
        let order = self.values.get("byte_order").filter(|order| **order != "native")?;
        Some(["be", "network"].contains(order))
    }

    fn fields(&mut self, key: &str) -> Type {
        self.types.remove(key).unwrap_or_default()
    }
}

/// Adds a top-level block of this `kind` to `layout`. Returns how many fields an event's block added, for the limit
/// on their total.
fn add(kind: &str, mut block: Block, layout: &mut Layout) -> Result<usize> {
    match kind {
        "trace" => {
            if let (Some(major @ (0 | 2..)), minor) =
                (block.number("major")?, block.number("minor")?)
            {
                fail!(
                    "it is of CTF version {major}.{}, and this tracehost reads 1.8. Use babeltrace2",
                    minor.unwrap_or(0)
                );
            }
            layout.is_big_endian = block.is_big_endian().unwrap_or(false);
            layout.packet_header = block.fields("packet.header");
        }
        "clock" => {
            let hz = block.number("freq")?.unwrap_or(1_000_000_000).max(1);
            if layout.hz.replace(hz).is_some_and(|other| other != hz) {
                return refuse("clocks of different rates");
            }
        }
        "stream" => layout.streams.push(StreamClass {
            id: block.number("id")?.unwrap_or(0),
            packet_context: block.fields("packet.context"),
            event_header: block.fields("event.header"),
            event_context: block.fields("event.context"),
            events: FxHashMap::default(),
        }),
        "event" => return add_event(block, layout),
        _ => {}
    }
    Ok(0)
}

fn add_event(mut block: Block, layout: &mut Layout) -> Result<usize> {
    let (name, wanted) =
        (block.values.get("name").copied().unwrap_or("event"), block.number("stream_id")?);
    let Some(stream) =
        layout.streams.iter_mut().find(|stream| wanted.is_none_or(|id| id == stream.id))
    else {
        fail!("the stream of the event `{name}` is not declared. Check that the metadata is whole");
    };
    let fields =
        [stream.event_context.clone(), block.fields("context"), block.fields("fields")].concat();
    let time =
        place(&fields, "timestamp").filter(|_| place(&stream.event_header, "timestamp").is_none());
    stream.events.insert(block.number("id")?.unwrap_or(0), layout.events.len());
    let count = fields.len();
    layout.events.push(EventClass { name: name.into(), fields, time });
    Ok(count)
}

/// The integer type of `bits` bits that `block` describes, after its alignment in bits.
fn integer(bits: u64, block: &Block) -> Result<(u64, Integer)> {
    if !(1..=64).contains(&bits) {
        return refuse(&format!("an integer of {bits} bits"));
    }
    let says = |key, words: &[&str]| {
        block.values.get(key).is_some_and(|own| words.contains(&own.to_lowercase().as_str()))
    };
    let alignment = block.number("align")?.unwrap_or(if bits.is_multiple_of(8) { 8 } else { 1 });
    let integer = Integer {
        bits: bits as u32,
        is_signed: says("signed", &["true", "1"]),
        is_big_endian: block.is_big_endian(),
        is_letter: bits == 8 && alignment == 8 && says("encoding", &["ascii", "utf8"]),
    };
    Ok((checked_alignment(alignment)?, integer))
}

fn checked_alignment(bits: u64) -> Result<u64> {
    if bits.is_power_of_two() && bits <= 1 << 12 {
        Ok(bits)
    } else {
        refuse(&format!("an alignment of {bits} bits"))
    }
}

fn number(word: &str) -> Result<u64> {
    let digits = word.trim_end_matches(['u', 'U', 'l', 'L']).to_lowercase();
    let parsed = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => u64::from_str_radix(&digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    parsed.or_else(|_| unexpected(word))
}

fn unexpected<T>(token: &str) -> Result<T> {
    let start: String = token.chars().take(40).collect();
    Err(Error::new(format!("`{start}` makes no sense here. Check that the metadata is whole")))
}

fn refuse<T>(what: &str) -> Result<T> {
    fail!(
        "it has {what}, which is outside the part of CTF that this tracehost reads. Use babeltrace2"
    )
}
