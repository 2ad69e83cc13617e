/// Draws numbers below a bound, from `ALMA_SEED`.
fn seeded() -> impl FnMut(u64) -> u64 {
    let mut state: u64 = std::env::var("ALMA_SEED").unwrap().parse().unwrap();
    move |bound| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) % bound
    }
}
