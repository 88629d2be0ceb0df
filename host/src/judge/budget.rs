//! Reads a budget file. `docs/budgets.md` is its reference.

use super::figures::{self, Unit};
use super::kind::BudgetKind;
use crate::analysis::summary::FINDING_CODES;
use crate::error::{Error, Result, fail};
use crate::trace::text::suggestion;
use crate::trace::units::{parse_decimal, parse_duration, parse_percent};
use toml::{Table, Value};

pub(crate) const MAX_BYTES: u64 = 1 << 20;

const SPAN_KEYS: &str =
    "max p50 p90 p99 min_count max_count min_period max_period max_jitter max_execution";
const INTERRUPT_KEYS: &str = "max p50 p90 p99 min_count max_count min_period max_period max_jitter max_execution max_load max_wake_ups_per_s";
const TASK_KEYS: &str = "max p50 p90 p99 min_count max_count min_period max_period max_jitter max_execution max_load max_latency p99_latency";

/// Each table's heading, kind and keys. A table that lists `p99` accepts any percentile, such as `p99.9`.
const TABLES: [(&str, BudgetKind, &str); 17] = [
    ("span", BudgetKind::Span, SPAN_KEYS),
    ("interrupt", BudgetKind::Interrupt, INTERRUPT_KEYS),
    ("task", BudgetKind::Task, TASK_KEYS),
    ("firmware", BudgetKind::Firmware, "max p50 p90 p99 min_count max_count max_load"),
    ("core", BudgetKind::Core, "max_load max_wake_ups_per_s"),
    ("interrupts_off", BudgetKind::InterruptsOff, "max"),
    ("bus", BudgetKind::Bus, "max_load"),
    ("flow", BudgetKind::Flow, "max_latency min_count"),
    ("stage", BudgetKind::Stage, "max"),
    ("boot", BudgetKind::Boot, "max max_known"),
    ("lock", BudgetKind::Lock, "max_wait max_hold max_contended max_timeouts"),
    ("queue", BudgetKind::Queue, "max_level max_wait max_failed_sends max_timeouts"),
    ("counter", BudgetKind::Counter, "min max"),
    ("stack", BudgetKind::Stack, "min_left"),
    ("heap", BudgetKind::Heap, "max_peak max_live max_failed"),
    ("findings", BudgetKind::Finding, "forbid allow"),
    ("run", BudgetKind::Run, "max_faults max_restarts"),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Measure {
    /// The response time at this percentile, where 100 is the maximum. The number in `Latency` means the same.
    Response(f64),
    Latency(f64),
    Execution,
    /// A boot's time, without the parts that no clock measured.
    Known,
    Count,
    Period,
    Jitter,
    Load,
    /// How many times a second a core wakes from sleep.
    WakeUps,
    Faults,
    Restarts,
    /// The number of findings whose code is the rule's name.
    Findings,
    /// A figure of a lock, a queue, a counter, a stack, the heap or masked interrupts, as `figures::of` lists them.
    Figure(Unit),
}

impl Measure {
    pub(super) fn unit(self) -> Unit {
        match self {
            Self::Count | Self::Faults | Self::Restarts | Self::Findings => Unit::Count,
            Self::Load => Unit::Share,
            Self::WakeUps => Unit::Value,
            Self::Figure(unit) => unit,
            Self::Response(_)
            | Self::Latency(_)
            | Self::Execution
            | Self::Known
            | Self::Period
            | Self::Jitter => Unit::Time,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Rule {
    pub(crate) kind: BudgetKind,
    pub(crate) name: String,
    pub(crate) key: String,
    pub(crate) measure: Measure,
    /// Nanoseconds, a count, or a share of 1.
    pub(crate) limit: f64,
    pub(crate) is_minimum: bool,
    /// For a rule on findings: patterns of the subjects for which a suspected finding is accepted. `*` matches
    /// anything.
    pub(crate) allowed: Vec<String>,
}

pub(crate) fn parse(text: &str) -> Result<Vec<Rule>> {
    // Editors and web pages bring in lone carriage returns and no-break spaces, and TOML accepts neither.
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{A0}', " ");
    let file: Table = text.parse().map_err(|error: toml::de::Error| {
        let line = error.span().map_or(0, |span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count());
        let written = text.lines().nth(line).unwrap_or_default().trim();
        Error::new(format!(
            "line {}, `{written}`: {}. A budget is TOML, with its times in plain quotes: max = \"800us\"",
            line + 1,
            error.message().trim()
        ))
    })?;
    let mut rules = Vec::new();
    for (heading, subjects) in &file {
        let Some(&(_, kind, keys)) = TABLES.iter().find(|(known, ..)| known == heading) else {
            fail!(
                "there is no kind `{heading}`.{} A budget begins like this: [span.control]",
                suggestion(heading, TABLES.map(|(known, ..)| known))
            );
        };
        if kind == BudgetKind::Finding {
            rules.extend(forbidden(subjects).map_err(|error| error.about("[findings]"))?);
            continue;
        }
        // A key right under the heading has no name of a subject. Under `[interrupts_off]` it limits every caller.
        let is_unnamed = |value: &Value| {
            !kind.has_names() || (kind == BudgetKind::InterruptsOff && !value.is_table())
        };
        let (unnamed, named): (Vec<_>, Vec<_>) =
            subjects.as_table().into_iter().flatten().partition(|(_, value)| is_unnamed(value));
        for (key, value) in unnamed {
            let name = if kind.has_names() { figures::ANY_CALLER } else { "" };
            rules.push(
                rule(kind, keys, name, key.clone(), value)
                    .map_err(|error| error.about(format!("[{kind}]")))?,
            );
        }
        for (name, limits) in named {
            let Some(limits) = limits.as_table().filter(|limits| !limits.is_empty()) else {
                fail!(
                    "`{kind}.{name}` has no limit under it. Write [{kind}.NAME], and a limit on the next line"
                );
            };
            for (key, value) in limits.iter().flat_map(|(key, value)| undotted(key, value)) {
                rules.push(
                    rule(kind, keys, name, key, value)
                        .map_err(|error| error.about(format!("[{kind}.{name}]")))?,
                );
            }
        }
    }
    if rules.is_empty() {
        fail!("it has no budget. `tracehost check --draft` writes one from a good capture");
    }
    Ok(rules)
}

fn forbidden(table: &Value) -> Result<Vec<Rule>> {
    let is_known = |(key, list): (&String, &Value)| {
        ["forbid", "allow"].contains(&key.as_str()) && list.is_array()
    };
    let Some(table) = table.as_table().filter(|own| !own.is_empty() && own.iter().all(is_known))
    else {
        fail!(
            "its keys are forbid and allow, each with a list. Write, for example: \
             forbid = [\"heap_leak\", \"stopped\"] and allow = [\"stopped:motor\"]"
        );
    };
    let list = |key| table.get(key).and_then(Value::as_array).into_iter().flatten();
    let code = |written: &Value, code: Option<&str>| match FINDING_CODES
        .iter()
        .find(|own| Some(**own) == code)
    {
        Some(code) => Ok(*code),
        None => fail!("there is no finding {written}. Choose from: {}", FINDING_CODES.join(", ")),
    };
    let rules = list("forbid").map(|own| code(own, own.as_str()).map(Rule::forbidding));
    let mut rules = rules.collect::<Result<Vec<_>>>()?;
    for written in list("allow") {
        let Some((name, subject)) = written.as_str().and_then(|own| own.split_once(':')) else {
            fail!("allow has {written}. Give a code and a subject, such as \"stopped:motor\"");
        };
        let code = code(written, Some(name.trim()))?;
        let its_rules = rules.iter_mut().filter(|rule| rule.name == code);
        its_rules.for_each(|rule| rule.allowed.push(subject.trim().into()));
    }
    Ok(rules)
}

impl Rule {
    pub(super) fn forbidding(code: &str) -> Self {
        Self {
            kind: BudgetKind::Finding,
            name: code.into(),
            key: "forbid".into(),
            measure: Measure::Findings,
            limit: 0.0,
            is_minimum: false,
            allowed: Vec::new(),
        }
    }
}

/// TOML reads the key `p99.9` as a table `p99` with a key `9`. This joins the two parts again.
fn undotted<'a>(key: &str, value: &'a Value) -> Vec<(String, &'a Value)> {
    match value.as_table() {
        Some(inner) => inner.iter().map(|(rest, value)| (format!("{key}.{rest}"), value)).collect(),
        None => vec![(key.into(), value)],
    }
}

fn rule(kind: BudgetKind, keys: &str, name: &str, key: String, value: &Value) -> Result<Rule> {
    let (stem, suffix) =
        key.strip_suffix("_latency").map_or((key.as_str(), ""), |stem| (stem, "_latency"));
    let percent = stem
        .strip_prefix('p')
        .and_then(|number| parse_decimal(number, 4))
        .filter(|own| (1..=1_000_000).contains(own));
    let percent = percent.map(|own| own as f64 / 1e4);
    let listed = if percent.is_some() { format!("p99{suffix}") } else { key.clone() };
    if !keys.split(' ').any(|known| known == listed) {
        let advice = if key.contains('.') {
            " A name with a dot needs quotes.".into()
        } else {
            suggestion(&key, keys.split(' '))
        };
        fail!("a {kind} has no `{key}`.{advice} It has: {}", keys.replace(' ', ", "));
    }
    let measure = match (percent, listed.as_str()) {
        _ if let Some(unit) = figures::unit(kind, &key) => Measure::Figure(unit),
        (_, "max_latency" | "p99_latency") => Measure::Latency(percent.unwrap_or(100.0)),
        (_, "max" | "p99") => Measure::Response(percent.unwrap_or(100.0)),
        (_, "min_count" | "max_count") => Measure::Count,
        (_, "min_period" | "max_period") => Measure::Period,
        (_, "max_jitter") => Measure::Jitter,
        (_, "max_execution") => Measure::Execution,
        (_, "max_wake_ups_per_s") => Measure::WakeUps,
        (_, "max_known") => Measure::Known,
        (_, "max_faults") => Measure::Faults,
        (_, "max_restarts") => Measure::Restarts,
        _ => Measure::Load,
    };
    let written = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let limit = match measure.unit() {
        Unit::Count => match value.as_integer().or(written.trim().parse().ok()) {
            Some(count @ 0..) => Ok(count as f64),
            _ => Err(format!("`{written}` is not a count. Write a whole number, such as 100")),
        },
        Unit::Value => {
            let number = written.trim().parse().ok().filter(|number: &f64| number.is_finite());
            number.ok_or(format!("`{written}` is not a number. Write one such as 100 or -0.5"))
        }
        Unit::Share => parse_percent(&written),
        Unit::Time => parse_duration(&written).map(|nanos| nanos as f64),
    };
    let limit = limit.map_err(|advice| Error::new(advice).about(&key))?;
    let is_minimum = figures::is_minimum(&key);
    Ok(Rule { kind, name: name.into(), key, measure, limit, is_minimum, allowed: Vec::new() })
}
