//! A crontab line, in UTC.

use std::ops::RangeInclusive;
use std::str::FromStr;

use chrono::{DateTime, Utc};

/// Sunday is both 0 and 7.
const DAYS: [&str; 8] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// Fires when any of its parts does: a crontab means day of month OR day of week, the `cron` crate AND.
#[derive(Debug, Clone)]
pub struct Schedule(Vec<cron::Schedule>);

impl Schedule {
    pub fn after(&self, moment: DateTime<Utc>) -> Option<DateTime<Utc>> {
        self.0.iter().filter_map(|part| part.after(&moment).next()).min()
    }
}

impl FromStr for Schedule {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        let lowered = line.trim().to_lowercase();
        let spelled = match lowered.as_str() {
            "@hourly" => "0 * * * *",
            "@daily" | "@midnight" => "0 0 * * *",
            "@weekly" => "0 0 * * 0",
            "@monthly" => "0 0 1 * *",
            "@yearly" | "@annually" => "0 0 1 1 *",
            other => other,
        };
        let [minute, hour, day, month, weekday] = spelled.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(format!("the schedule `{line}` does not have five fields"));
        };
        let invalid = || format!("the schedule `{line}` is not a valid crontab line");
        let either = !day.starts_with('*') && !weekday.starts_with('*');
        let (minute, hour, day, month, weekday) = (
            spelled_out(minute, 0..=59, &[]).ok_or_else(invalid)?,
            spelled_out(hour, 0..=23, &[]).ok_or_else(invalid)?,
            &*spelled_out(day, 1..=31, &[]).ok_or_else(invalid)?,
            spelled_out(month, 1..=12, &MONTHS).ok_or_else(invalid)?,
            &*spelled_out(weekday, 0..=7, &DAYS).ok_or_else(invalid)?,
        );
        let days = if either { vec![(day, "*"), ("*", weekday)] } else { vec![(day, weekday)] };
        let parts =
            days.iter().map(|(day, weekday)| format!("0 {minute} {hour} {day} {month} {weekday}").parse());
        let schedule = Self(parts.collect::<Result<_, _>>().map_err(|_| invalid())?);
        match schedule.after(Utc::now()) {
            Some(_) => Ok(schedule),
            None => Err(format!("the schedule `{line}` never comes")),
        }
    }
}

/// Lists a field's values, by name where they have one. The crate's own dialect counts Sunday as 1,
/// refuses `*/60` and takes `?`.
fn spelled_out(field: &str, all: RangeInclusive<usize>, names: &[&str]) -> Option<String> {
    let (least, most) = (*all.start(), *all.end());
    let digits =
        |word: &str| word.parse::<u32>().ok().filter(|_| !word.starts_with('+')).map(|it| it as usize);
    let number = |word: &str| {
        let named = names.iter().position(|name| *name == word).map(|index| least + index);
        named.or(digits(word)).filter(|value| all.contains(value))
    };
    let spelled =
        |value: usize| names.get(value - least).map_or(value.to_string(), |name| (*name).to_owned());
    let mut values = Vec::new();
    for item in field.split(',') {
        let (range, step) = match item.split_once('/') {
            Some((range, step)) => (range, Some(digits(step).filter(|step| *step > 0)?)),
            None => (item, None),
        };
        let (first, last) = match range.split_once('-') {
            _ if range == "*" => (least, most),
            Some((first, last)) if first != last && names.last() == Some(&last) => (number(first)?, most),
            Some((first, last)) => (number(first)?, number(last)?),
            None => (number(range)?, if step.is_some() { most } else { number(range)? }),
        };
        if first > last {
            return None;
        }
        values.extend((first..=last).step_by(step.unwrap_or(1)).map(spelled));
    }
    Some(values.join(","))
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};
    use proptest::prelude::*;
    use regex::Regex;

    use super::*;
    use crate::domain::fuzz::mutated;

    /// The next three times after Thursday 1 January 2026.
    fn next(line: &str) -> String {
        let schedule: Schedule = line.parse().unwrap();
        let start = schedule.after("2026-01-01T12:00:00Z".parse().unwrap());
        let times = std::iter::successors(start, |time| schedule.after(*time));
        times.take(3).map(|time| time.format("%a %-d %H:%M").to_string()).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn means_what_a_crontab_means() {
        for sunday in ["0 9 * * 0", "0 9 * * 7", " 0  9 * * SUN "] {
            assert_eq!(next(sunday), "Sun 4 09:00, Sun 11 09:00, Sun 18 09:00");
        }
        assert_eq!(next("30 6 * * 1-5"), "Fri 2 06:30, Mon 5 06:30, Tue 6 06:30");
        assert_eq!(next("0 0 * * 6-7"), "Sat 3 00:00, Sun 4 00:00, Sat 10 00:00");
        assert_eq!(next("0 0 7 * 1"), "Mon 5 00:00, Wed 7 00:00, Mon 12 00:00");
        assert_eq!(next("*/60 */24 * * *"), next("@midnight"));
        assert_eq!(next("@yearly"), "Fri 1 00:00, Sat 1 00:00, Mon 1 00:00");
        assert_eq!(next("@Weekly"), "Sun 4 00:00, Sun 11 00:00, Sun 18 00:00");
    }

    #[test]
    fn refuses_what_would_never_fire() {
        for line in [
            "",
            "0 0 9 * * 0",
            "61 * * * *",
            "0 0 * * 8",
            "0 0 30 2 *",
            "0 0 * * 5-1",
            "0 0 ? * 1",
            "*/0 * * * *",
        ] {
            assert!(line.parse::<Schedule>().is_err(), "{line}");
        }
    }

    /// Whether a field of a crontab holds a value, or `None` if it is no field.
    fn holds(field: &str, value: u32, [least, most]: [u32; 2], names: &str) -> Option<bool> {
        static ITEM: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^(?:\*|([0-9a-z]+)(?:-([0-9a-z]+))?)(?:/0*([1-9][0-9]*))?$").unwrap()
        });
        let number = |word: &str| {
            let named = (least..).zip(names.split_whitespace()).find(|(_, name)| *name == word);
            named.map(|(number, _)| number).or(word.parse().ok()).filter(|it| (least..=most).contains(it))
        };
        field.split(',').try_fold(false, |found, item| {
            let parts = ITEM.captures(item)?;
            let [from, to, step] = [1, 2, 3].map(|index| parts.get(index).map(|part| part.as_str()));
            let first = from.map_or(Some(least), number)?;
            let last = match (from, to, step) {
                (Some(from), Some("sun"), _) if most == 7 && from != "sun" => 7,
                (_, Some(to), _) => number(to).filter(|last| *last >= first)?,
                (Some(_), None, None) => first,
                _ => most,
            };
            let step: u32 = step.unwrap_or("1").parse().ok()?;
            Some(found || ((first..=last).contains(&value) && (value - first).is_multiple_of(step)))
        })
    }

    /// When cron, which looks at the clock each minute, would next run the line.
    fn next_by_cron(line: &str, start: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let line = line.to_lowercase();
        let spelled = match line.trim() {
            "@hourly" => "0 * * * *",
            "@daily" | "@midnight" => "0 0 * * *",
            "@weekly" => "0 0 * * sun",
            "@monthly" => "0 0 1 * *",
            "@yearly" | "@annually" => "0 0 1 jan *",
            other => other,
        };
        let fields: [&str; 5] = spelled.split_whitespace().collect::<Vec<_>>().try_into().ok()?;
        let table = |index: usize, bounds: [u32; 2], names| -> Option<Vec<bool>> {
            (0..=bounds[1]).map(|value| holds(fields[index], value, bounds, names)).collect()
        };
        let (minutes, hours, days) = (table(0, [0, 59], "")?, table(1, [0, 23], "")?, table(2, [1, 31], "")?);
        let months = table(3, [1, 12], "jan feb mar apr may jun jul aug sep oct nov dec")?;
        let weekdays = table(4, [0, 7], "sun mon tue wed thu fri sat")?;
        let has_star = fields[2].starts_with('*') || fields[4].starts_with('*');
        let is_the_day = |date: &NaiveDate| {
            let (day, weekday) = (days[date.day() as usize], date.weekday().number_from_monday() as usize);
            let weekday = weekdays[weekday] || weekdays[weekday % 7];
            months[date.month() as usize] && if has_star { day && weekday } else { day || weekday }
        };
        // Dates and weekdays repeat after 28 years.
        let dates = start.date_naive().iter_days().take(29 * 366).filter(is_the_day);
        let mut times =
            dates.flat_map(|date| (0..24 * 60).filter_map(move |at| date.and_hms_opt(at / 60, at % 60, 0)));
        let is_due = |time: &NaiveDateTime| hours[time.hour() as usize] && minutes[time.minute() as usize];
        times.find(|time| is_due(time) && time.and_utc() > start).map(|time| time.and_utc())
    }

    const LINES: &[&str] = &[
        "* * * * *",
        "*/15 9-17 * * mon-fri",
        "5,35 */6 1,15 * 3",
        "0 0 29 2 */2",
        "30 4 */10 jan-jun/2 fri-sun",
        "59 23 31 dec 7",
        "@daily",
        "@midnight",
        "@yearly",
        "@annually",
    ];
    const TOKENS: &[&str] =
        &["*", ",", "-", "/", "?", "+", "0", "1", "2", "7", "1,", "2-", "*/", "sun", "feb"];

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn fuzz_a_line_fires_when_cron_would_run_it(line in mutated(LINES, TOKENS), second in 0..4 * 366 * 86_400i64) {
            let start = DateTime::from_timestamp(1_767_225_600 + second, 0).unwrap();
            let next = line.parse::<Schedule>().ok().and_then(|schedule| schedule.after(start));
            prop_assert_eq!(next, next_by_cron(&line, start));
        }
    }
}
