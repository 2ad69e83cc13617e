//! A crontab line, in UTC.

use std::str::FromStr;

use chrono::{DateTime, Utc};

const DAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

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
            "@daily" => "0 0 * * *",
            "@weekly" => "0 0 * * 0",
            "@monthly" => "0 0 1 * *",
            other => other,
        };
        let [minute, hour, day, month, weekday] = spelled.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(format!("the schedule `{line}` does not have five fields"));
        };
        let invalid = || format!("the schedule `{line}` is not a valid crontab line");
        let names = weekdays(weekday).ok_or_else(invalid)?;
        let either = !day.starts_with('*') && !weekday.starts_with('*');
        let days = if either { vec![(day, "*"), ("*", names.as_str())] } else { vec![(day, names.as_str())] };
        let parts =
            days.iter().map(|(day, weekday)| format!("0 {minute} {hour} {day} {month} {weekday}").parse());
        let schedule = Self(parts.collect::<Result<_, _>>().map_err(|_| invalid())?);
        match schedule.after(Utc::now()) {
            Some(_) => Ok(schedule),
            None => Err(format!("the schedule `{line}` never comes")),
        }
    }
}

/// Spells the days out, since the crate counts Sunday as 1 where a crontab has 0 or 7.
fn weekdays(field: &str) -> Option<String> {
    let number =
        |day: &str| DAYS.iter().position(|name| *name == day).or(day.parse().ok().filter(|day| *day <= 7));
    let mut names = Vec::new();
    for item in field.split(',') {
        let (range, step) = match item.split_once('/') {
            Some((range, step)) => (range, Some(step.parse::<usize>().ok().filter(|step| *step > 0)?)),
            None => (item, None),
        };
        let (first, last) = match range.split_once('-') {
            _ if range == "*" => (0, 6),
            Some((first, "sun")) if first != "sun" => (number(first)?, 7),
            Some((first, last)) => (number(first)?, number(last)?),
            None => (number(range)?, if step.is_some() { 7 } else { number(range)? }),
        };
        if first > last {
            return None;
        }
        names.extend((first..=last).step_by(step.unwrap_or(1)).map(|day| DAYS[day % 7]));
    }
    Some(names.join(","))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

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
        assert_eq!(next("@Weekly"), "Sun 4 00:00, Sun 11 00:00, Sun 18 00:00");
    }

    #[test]
    fn refuses_what_would_never_fire() {
        for line in ["", "0 0 9 * * 0", "61 * * * *", "0 0 * * 8", "0 0 30 2 *", "0 0 * * 5-1", "*/0 * * * *"]
        {
            assert!(line.parse::<Schedule>().is_err(), "{line}");
        }
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn any_line_is_refused_or_fires(line in "([*0-7]([-/,][0-9])? ){5}") {
            if let Ok(schedule) = line.parse::<Schedule>() {
                let now = Utc::now();
                prop_assert!(schedule.after(now).is_some_and(|next| next > now));
            }
        }
    }
}
