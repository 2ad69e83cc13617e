//! The files that watch a command, by their paths under `$ALMA_PROBE`.

pub const FILES: &[(&str, &str)] =
    &[("rust/attach.sh", include_str!("attach.sh")), ("rust/runner.sh", include_str!("runner.sh"))];
