//! Dates, without the tables that a calendar library would bring into the wasm.

const WEEKDAYS: [&str; 7] =
    ["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"];

/// The time `ms` after the Unix epoch in `zone`, which is `offset` minutes ahead of UTC.
pub(crate) fn in_words(ms: u64, zone: &str, offset: i32) -> String {
    let minutes = (ms / 60_000).saturating_add_signed(offset.into());
    let (days, hour, minute) = (minutes / 1_440, minutes / 60 % 24, minutes % 60);
    let (weekday, (year, month, day)) = (WEEKDAYS[(days % 7) as usize], date(days));
    let (sign, offset) = (if offset < 0 { '-' } else { '+' }, offset.unsigned_abs());
    format!(
        "{weekday} {year}-{month:02}-{day:02} at {hour:02}:{minute:02}, \
         time zone {zone} (UTC{sign}{:02}:{:02})",
        offset / 60,
        offset % 60
    )
}

/// The year, month and day that is `days` after 1970-01-01.
fn date(days: u64) -> (u64, u64, u64) {
    // The calendar repeats every 400 years.
    let (mut year, mut month, mut days) = (1970 + days / 146_097 * 400, 1, days % 146_097);
    loop {
        let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        let length = match month {
            2 => 28 + u64::from(is_leap),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        if days < length {
            return (year, month, days + 1);
        }
        (year, month, days) = (year + month / 12, month % 12 + 1, days - length);
    }
}

#[cfg(test)]
mod tests {
    use super::in_words;

    #[test]
    fn the_offset_moves_the_date_across_a_leap_day_and_a_new_year() {
        assert_eq!(
            in_words(1_835_479_800_000, "Asia/Kolkata", 330),
            "Wednesday 2028-03-01 at 05:00, time zone Asia/Kolkata (UTC+05:30)"
        );
        assert_eq!(
            in_words(1_798_761_600_000, "America/St_Johns", -210),
            "Thursday 2026-12-31 at 20:30, time zone America/St_Johns (UTC-03:30)"
        );
    }
}
