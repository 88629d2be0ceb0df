//! Times and counts as people write them.

const UNITS: [(&str, u32); 9] = [
    ("ns", 0),
    ("us", 3),
    ("µs", 3),
    ("μs", 3),
    ("ms", 6),
    ("s", 9),
    ("sec", 9),
    ("usec", 3),
    ("msec", 6),
];

/// Reads `800us`, `800 µs` or `0.8ms` as nanoseconds.
pub(crate) fn parse_duration(text: &str) -> Result<i64, String> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (number, unit) = (number.trim().replace('_', ""), unit.to_lowercase());
    let digits = UNITS.iter().find(|(name, _)| *name == unit).map(|(_, digits)| *digits);
    let nanos = match (digits, unit.as_str()) {
        (Some(digits), _) => parse_decimal(&number, digits),
        (_, "min") => parse_decimal(&number, 9).and_then(|nanos| nanos.checked_mul(60)),
        (_, "h") => parse_decimal(&number, 9).and_then(|nanos| nanos.checked_mul(3600)),
        (_, "") => parse_decimal(&number, 9).filter(|&nanos| nanos == 0),
        _ => None,
    };
    nanos.filter(|&nanos| nanos >= 0).ok_or_else(|| {
        format!("`{text}` is not a time. Write a number and a unit, such as 250us, 1.5ms or 2s")
    })
}

/// `text` times 10^`digits`, rounded. No float is involved, so long numbers keep every digit.
pub(crate) fn parse_decimal(text: &str, digits: u32) -> Option<i64> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (sign, mantissa) = mantissa.strip_prefix('-').map_or((1, mantissa), |rest| (-1, rest));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = || whole.bytes().chain(fraction.bytes());
    if all().next().is_none() || !all().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let kept = whole.len() as i64 + i64::from(digits) + i64::from(exponent.parse::<i16>().ok()?);
    let Ok(kept) = usize::try_from(kept) else { return Some(0) };
    let mut digits = all().map(|digit| i64::from(digit - b'0')).chain(std::iter::repeat(0));
    let value = digits
        .by_ref()
        .take(kept)
        .try_fold(0i64, |value, digit| value.checked_mul(10)?.checked_add(digit))?;
    Some(sign * value.checked_add((digits.next()? >= 5).into())?)
}

/// For each unit: the least duration that is shown in it and its own length, both in nanoseconds, and its name.
const SCALES: [(f64, f64, &str); 5] =
    [(36e12, 36e11, "h"), (1e12, 6e10, "min"), (1e9, 1e9, "s"), (1e6, 1e6, "ms"), (1e3, 1e3, "us")];

/// About four significant digits: `12.35 ms`.
pub(crate) fn duration(nanos: u64) -> String {
    rounded(nanos, &SCALES)
}

fn rounded(nanos: u64, scales: &[(f64, f64, &str)]) -> String {
    let Some((_, scale, unit)) = scales.iter().find(|(least, ..)| nanos as f64 >= least * 0.99995)
    else {
        return format!("{nanos} ns");
    };
    let value = nanos as f64 / scale;
    let decimals = [9.9995, 99.995].iter().filter(|&&limit| value < limit).count() + 1;
    format!("{value:.decimals$} {unit}")
}

/// Like `duration`, for a point in time or a change. It uses no minutes or hours, since four digits of those are too
/// coarse to find a moment in a trace.
pub(crate) fn signed_duration(nanos: i64) -> String {
    format!("{}{}", if nanos < 0 { "-" } else { "" }, rounded(nanos.unsigned_abs(), &SCALES[2..]))
}

/// `nanos` divided by 10^`digits`, with no rounding: `exact(1500, 3)` is `1.500`, in microseconds.
pub(crate) fn exact(nanos: i64, digits: u32) -> String {
    let (scale, sign, size) =
        (10u64.pow(digits), if nanos < 0 { "-" } else { "" }, nanos.unsigned_abs());
    format!("{sign}{}.{:0width$}", size / scale, size % scale, width = digits as usize)
}

/// Reads `70%` or `2.5 %` as a share of 1.
pub(crate) fn parse_percent(text: &str) -> Result<f64, String> {
    let number = text.trim().strip_suffix('%').and_then(|number| parse_decimal(number.trim(), 6));
    let share = number.filter(|&number| number >= 0).map(|millionths| millionths as f64 / 1e8);
    share.ok_or_else(|| {
        format!("`{text}` is not a percentage. Write a number and a percent sign, such as 5%")
    })
}

/// Writes a duration in a form that [`parse_duration`] reads back exactly: `12.0345ms`.
pub(crate) fn typed(nanos: i64) -> String {
    let scales = [(9, "s"), (6, "ms"), (3, "us")];
    let Some((digits, unit)) = scales.into_iter().find(|(digits, _)| nanos >= 10i64.pow(*digits))
    else {
        return format!("{nanos}ns");
    };
    format!("{}{unit}", exact(nanos, digits).trim_end_matches('0').trim_end_matches('.'))
}

/// `part` as a percentage of `whole`.
pub(crate) fn percent(part: u64, whole: u64) -> String {
    let share = part as f64 * 100.0 / whole as f64;
    match whole {
        0 => "-".into(),
        _ if part > 0 && share < 0.005 => "<0.01%".into(),
        _ => format!("{share:.2}%"),
    }
}

/// `1,234,567`.
pub(crate) fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// `1 event`, `2 events`.
pub(crate) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// `25 MHz`, `32.768 kHz`.
pub(crate) fn frequency(hz: f64) -> String {
    let scales = [(1e9, "GHz"), (1e6, "MHz"), (1e3, "kHz")];
    let (scale, unit) = scales.into_iter().find(|(scale, _)| hz >= *scale).unwrap_or((1.0, "Hz"));
    format!("{} {unit}", (hz / scale * 1e3).round() / 1e3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_people_type_them() {
        for text in ["800us", "800 µs", "800 μs", "0.8ms", ".8 MS", " 800_000ns ", "0.0008s"] {
            assert_eq!(parse_duration(text), Ok(800_000), "{text}");
        }
        for text in ["800", "", "ms", "-1ms", "1,5ms", "1.2.3s", "5 parsecs", "99999999999s"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn long_decimals_keep_every_digit() {
        assert_eq!(parse_decimal("1732107143473442.569", 3), Some(1_732_107_143_473_442_569));
        assert_eq!(parse_decimal("1.5e3", 3), Some(1_500_000));
        assert_eq!(parse_decimal("-0.0015", 3), Some(-2));
    }

    #[test]
    fn durations_print_with_four_digits() {
        let printed = [999, 1_000, 12_346, 999_949, 999_990, 2_500_000_000].map(duration);
        assert_eq!(printed, ["999 ns", "1.000 us", "12.35 us", "999.9 us", "1.000 ms", "2.500 s"]);
    }
}
