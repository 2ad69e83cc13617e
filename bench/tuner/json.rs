//! Parses a document of records, reads a field of each, and prints it again.
include!("seed.rs");
include!("records.rs");

fn main() {
    let (text, mut digest) = (records(2_000), 0usize);
    for _ in 0..40 {
        let document = json::parse(&text).unwrap();
        digest += document.members().filter_map(|record| record["id"].as_usize()).sum::<usize>();
        digest += document.dump().len();
    }
    println!("{}", digest);
}
