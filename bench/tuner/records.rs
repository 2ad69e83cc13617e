/// A JSON array such as a web API returns.
fn records(count: usize) -> String {
    let mut draw = seeded();
    let record = |_| {
        format!(
            r#"{{"id":{},"name":"user {}","score":{}.{},"active":{},"tags":["a{}","b\n"],"home":{{"city":"town {}"}}}}"#,
            draw(1 << 20), draw(9999), draw(100), draw(100), draw(2) == 0, draw(50), draw(500)
        )
    };
    format!("[{}]", (0..count).map(record).collect::<Vec<_>>().join(","))
}
